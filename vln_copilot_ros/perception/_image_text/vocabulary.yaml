# What SigLIP's captions can name, and what the words of a search must beat in a picture.
# A language model wrote these lists. After a change, run tools/embed_vocabulary.py.

# What a picture shows when it shows nothing. These are never named.
background: >
  a white wall, a bare wall, a painted wall, an empty room, the corner of an empty room, a doorway,
  a ceiling, the corner of a ceiling, a bare floor, a wooden floor, a tiled floor, a carpeted floor,
  a tiled wall, a skirting board, a blurred surface, a plain grey surface, a dark shadow,
  a bright light, a wooden panel

# A thing is rarely two of one list, so the others are the rivals of a word that was said.
colours: red, orange, yellow, green, blue, purple, pink, brown, black, grey, white
materials: wooden, metal, glass, plastic, leather, fabric, stone, wicker

rooms: >
  kitchen, living room, dining room, bedroom, bathroom, home office, laundry room, gym, hallway,
  staircase, garage, closet, balcony, conference room, nursery, pantry, entrance, library,
  game room, cinema, cellar, workshop, patio, garden

things: >
  sofa, armchair, chair, office chair, rocking chair, high chair, deck chair, bean bag, stool,
  bar stool, bench, ottoman, footstool, table, coffee table, dining table, side table,
  console table, desk, dressing table, bed, bunk bed, crib, mattress, headboard, nightstand,
  wardrobe, dresser, chest of drawers, cabinet, display cabinet, sideboard, cupboard, drawer,
  bookcase, shelf, tv stand, shoe rack, coat rack, clothes rack, wine rack, filing cabinet, locker,
  safe, chest, room divider, hammock, swing, changing table, workbench, reception desk, pew, altar,
  podium, door, sliding door, front door, garage door, door handle, window, skylight, curtain,
  blinds, shutters, stairs, railing, ladder, elevator, column, archway, ceiling beam, brick wall,
  fireplace, wood stove, firewood, radiator, heater, air conditioner, air vent, fan, ceiling fan,
  boiler, fuse box, thermostat, light switch, power socket, smoke detector, fire extinguisher,
  intercom, exit sign, sign, lamp, floor lamp, desk lamp, wall lamp, ceiling light, pendant lamp,
  chandelier, lantern, candle, candlestick, painting, poster, photograph, picture frame, map,
  tapestry, mirror, clock, alarm clock, calendar, vase, flowers, plant, cactus, tree,
  christmas tree, wreath, statue, figurine, ornament, trophy, globe, flag, aquarium, bird cage,
  antlers, rug, doormat, bath mat, pillow, cushion, blanket, duvet, tablecloth, basket, box,
  cardboard box, crate, barrel, bucket, tray, jar, refrigerator, freezer, stove, oven, range hood,
  microwave, dishwasher, sink, faucet, kitchen counter, kitchen island, kitchen cabinet,
  coffee maker, kettle, toaster, blender, food mixer, rice cooker, air fryer, water cooler,
  vending machine, frying pan, saucepan, cooking pot, cutting board, knife, knife block, fork,
  spoon, kitchen utensils, dish rack, plate, bowl, cup, mug, drinking glass, wine glass, jug,
  teapot, bottle, wine bottle, water bottle, tin can, thermos, lunch box, cereal box, milk carton,
  spice rack, salt shaker, paper towel, napkin, sponge, oven glove, apron, fruit bowl, apple,
  banana, orange, lemon, grapes, tomato, vegetables, bread, cake, pizza, sandwich, egg, cheese,
  cookies, toilet, urinal, bidet, bathtub, shower, shower head, shower curtain, bathroom vanity,
  towel, towel rail, bathrobe, toilet paper, toilet brush, tissue box, soap, soap dispenser,
  shampoo, toothbrush, hair dryer, hairbrush, razor, perfume, cosmetics, medicine, first aid kit,
  bathroom scale, washing machine, tumble dryer, laundry basket, ironing board, iron, drying rack,
  clothes hanger, detergent, spray bottle, vacuum cleaner, broom, mop, dustpan, trash can,
  sewing machine, television, remote control, loudspeaker, radio, record player, game console,
  game controller, projector, projection screen, computer, computer monitor, laptop, tablet,
  keyboard, computer mouse, printer, router, telephone, mobile phone, charger, cable, headphones,
  camera, tripod, microphone, flashlight, calculator, robot, whiteboard, blackboard, notice board,
  book, magazine, newspaper, notebook, folder, papers, envelope, pen, scissors, stapler, tape,
  clothes, coat, shirt, dress, trousers, hat, scarf, tie, gloves, socks, shoes, boots, slippers,
  backpack, handbag, shopping bag, suitcase, briefcase, umbrella, wallet, keys, glasses, watch,
  jewellery, helmet, mannequin, walking stick, wheelchair, stroller, toy, teddy bear, doll,
  doll house, toy car, building blocks, rocking horse, ball, balloon, board game, chess board,
  piano, guitar, violin, cello, drum kit, harp, trumpet, music stand, easel, telescope, pool table,
  table tennis table, foosball table, dartboard, arcade machine, treadmill, exercise bike,
  rowing machine, weight bench, dumbbells, yoga mat, exercise ball, punching bag, tennis racket,
  golf clubs, skis, surfboard, skateboard, massage table, sauna, hot tub, swimming pool, fountain,
  barbecue, parasol, fence, gate, lawn, hedge, sky, watering can, garden hose, lawn mower,
  wheelbarrow, shovel, toolbox, hammer, drill, screwdriver, paint can, tyre, car, bicycle,
  motorcycle, scooter, boat, tent, person, child, dog, cat, bird, pet bed, pet bowl, litter box
