"""Which words of a caption suggest which kind of room. The tables are model-written."""

# Each kind's other names. The kinds after `vocabulary.ROOMS` keep such places out of those.
NAMES = {
    "kitchen": "kitchenette",
    "living room": "lounge, family room, sitting room, tv room, livingroom",
    "dining room": "dining area, dining hall",
    "bedroom": "bed room, hotel room, guest room",
    "bathroom": "bath room, restroom, washroom, lavatory, shower room",
    "home office": "office, study",
    "laundry room": "laundry, utility room",
    "gym": "exercise room, fitness room",
    "hallway": "hall, corridor, hall way, landing",
    "staircase": "stairway, stairwell, stair case",
    "garage": "",
    "closet": "dressing room",
    "balcony": "",
    "conference room": "meeting room, boardroom",
    "nursery": "baby room",
    "pantry": "larder",
    "entrance": "entryway, entry way, foyer, lobby, entrance hall",
    "library": "",
    "game room": "games room, playroom, play room",
    "cinema": "home theater, movie theater, theater",
    "cellar": "wine cellar, basement",
    "workshop": "",
    "patio": "porch, terrace, deck, veranda",
    "garden": "backyard, yard, courtyard",
}

# Things that are found in one kind of room and hardly anywhere else.
TELLING_THINGS = {
    "kitchen": "stove, oven, cooker, refrigerator, fridge, microwave, dishwasher, center island",
    "living room": "sofa, couch",
    "dining room": "dining table",
    "bedroom": "bed, nightstand, night stand, headboard",
    "bathroom": "toilet, bathtub, tub, bath, shower, urinal",
    "home office": "desk, filing cabinet, cubicle",
    "laundry room": "washing machine, washer, dryer",
    "gym": "treadmill, exercise bike, punching bag, dumbbell, exercise equipment",
    "staircase": "stairs, steps",
    "closet": "clothes, clothes rack",
    "conference room": "conference table",
    "nursery": "crib, cot, cradle, changing table",
    "entrance": "front door",
    "game room": "pool table, ping pong table, foosball table",
    "workshop": "workbench",
    "garden": "swimming pool, lawn",
}

# Things that are more common in one kind of room than in the others.
USUAL_THINGS = {
    "kitchen": "counter, coffee maker, kettle, toaster, appliance",
    "living room": "fireplace, fire place, coffee table, armchair, television, tv, piano",
    "dining room": "table and chairs",
    "bedroom": "dresser, wardrobe, pillow",
    "bathroom": "sink, towel",
    "home office": "computer, monitor, laptop, printer, office chair",
    "laundry room": "laundry basket, ironing board",
    "staircase": "railing, handrail, banister",
    "garage": "car, bicycle",
    "closet": "shoes, hanger",
    "conference room": "whiteboard, projector",
    "garden": "tree, grass, sky, field, sidewalk",
}

# A room that is named after one of these words is seen from outside: "a door to a bedroom".
BEYOND = frozenset({"to", "into", "towards", "toward", "through", "overlooking", "outside"})

# What captions call some of `vocabulary.OBJECTS`, besides the words that it lists.
THING_NAMES = {
    "dining table": "dining room table, table and chairs",
    "fireplace": "fire place",
    "nightstand": "night stand",
    "stairs": "staircase, stairway, stair case",
    "bicycle": "bike",
    "bookcase": "book case",
    "crib": "cot",
}
