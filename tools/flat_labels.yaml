# What Matterport3D's flat 17DRP5sb8fy holds and lacks. A model wrote this from its photographs.
# A thing's viewpoints are those near it, each by the start of its id.

# The constants of the search are fitted on these, and no figure is reported on them.
development:
  things:
    bed: "5185 23ec 902e e34d 50c2 5b9b db14"
    headboard: "5185 902e 50c2 5b9b db14"
    blanket: "5185 23ec 902e e34d 50c2 5b9b db14"
    dining table: "08c7 c429 1a41 701f d65b abe2"
    chandelier: "08c7 c429 1a41 701f d65b abe2"
    flowers: "08c7 c429 1a41 701f d65b abe2"
    shower: "cb66 e0ce"
    shower head: "e0ce"
    shampoo: "00eb 28db e0ce 8ccf"
    faucet: "0e92 00eb e693 28db b2e9 8ccf"
    drinking glass: "0e92 b2e9"
    ice bucket: "0e92 b2e9"
    snacks: "0e92 b2e9"
    front door: "da5f ee59 b2e9 c811"
    console table: "558b da5f ee59 c811"
    sliding door: "6800 0f37 e34d 50c2"
    dressing table: "cb66 8ccf"
    reed diffuser: "cb66 8ccf"
    soap: "00eb 28db 8ccf"
    bath mat: "558b 00eb cb66 e693 28db 8ccf"
    door handle: "558b da5f 00eb e693 1e86 ee59 c341 7ad0 50c2 b2e9 c811 5efa 194b"
    light switch: "0e92 5185 558b da5f 00eb 08c7 5e9f ee59 28db 1a41 8a0f b2e9 c811"
    window: "3577 85c2 df21 f4d0 3a6d 30c9 23ec 701f 902e d65b 5b9b abe2 db14"
    marble wall: "cb66 1e86 e0ce 8ccf"
    padded wall: "85c2 f4d0 5efa 194b"
    porthole: "ee59 7ad0 5efa 194b"
    mosaic: "00eb e693 28db"
    room divider: "08c7 5e9f df21 b185 902e 50c2 5b9b abe2 db14"
    wall ornament: "558b da5f ee59 7ad0 c811"
    door lock: "da5f ee59 b2e9 c811"
    notice: "da5f ee59 b2e9 c811"
    drawer: "0e92 558b da5f 00eb e693 ee59 28db b2e9 c811 8ccf"
    bedding: "5185 23ec 902e e34d 50c2 5b9b db14"
    liquor: "0e92 b2e9"
    shower hose: "e0ce"
    air vent: "5185 3577 85c2 d160 df21 f4d0 3a6d 30c9 23ec 701f 902e d65b 8a0f 5b9b abe2 db14"
    centrepiece: "08c7 c429 1a41 701f d65b abe2"
    bench: "cb66 85c2 f4d0 8ccf 5efa 194b"
    glass door: "cb66 d160 1e86 c341 e0ce 8ccf"
    rail: "00eb cb66 28db e0ce 8ccf"
  rooms:
    entrance: "da5f ee59 c811"
    foyer: "da5f ee59 c811"
    family room: "3a6d 30c9 8a0f"
    shower room: "cb66 e0ce"
  absent_things: >
    violin, drum kit, harp, rowing machine, dumbbells, yoga mat, foosball table, dartboard, crib,
    bunk bed, high chair, rocking horse, doll, stroller, wheelchair, skateboard, surfboard, tennis
    racket, motorcycle, lawn mower, ladder, wheelbarrow, toolbox, hammer, broom, vacuum cleaner,
    sewing machine, tumble dryer, toaster, frying pan, blender, pizza, pineapple, cat, parrot,
    backpack, boots, hat, globe, telescope, chess board, typewriter, keyboard, whiteboard, filing
    cabinet, radiator, wood stove, grandfather clock, christmas tree, hammock, barbecue, swimming
    pool, tent, football, fire extinguisher, newspaper, watering can, coat rack, wine barrel,
    birdcage, elephant, sandwich, scissors, headphones, bean bag, easel, trophy, ceiling fan,
    rocking chair, bookcase
  absent_rooms: >
    workshop, cellar, library, patio, conference room, chapel, classroom, pantry, game room, attic

# Nothing is fitted on these.
reported:
  absent_things: >
    guitar, piano, treadmill, exercise bike, pool table, bicycle, car, washing machine, printer,
    laptop, aquarium, teddy bear, dog, umbrella, suitcase, ironing board, punching bag, laundry
    basket, banana, cake, trumpet, skis, canoe, basketball, balloon, lawn chair, shovel, drill,
    microscope, cactus, helmet, trampoline, baby bottle, fireplace, stairs, computer, kite, horse,
    saxophone, red sofa
  absent_rooms: >
    garage, gym, home office, laundry room, staircase, balcony, nursery, garden, sauna, greenhouse
