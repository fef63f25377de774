# What is done and kept in each kind of room, for the built-in copilot. Model-written.
kitchen: [cooking a meal, baking, feeling hungry, wanting something to eat, wanting a drink,
  a glass of water, making tea or coffee, breakfast, washing the dishes, chopping vegetables,
  frozen food, fruit, meat and fish, spices and sauces, pots and pans, cooking utensils,
  the oven is on, the fridge, unpacking the food shopping, a recipe, juice and milk]
bathroom: [taking a shower, having a bath, using the toilet, needing to pee, washing my hands,
  feeling dirty and sweaty, cleaning my teeth, shaving, washing my hair, putting on make-up,
  toiletries, cosmetics, medicine and first aid, skin cream, personal hygiene, feeling sick,
  soap and towels, toilet paper]
bedroom: [going to sleep, feeling tired, feeling sleepy, lying down to rest, going to bed,
  waking somebody up, good night, making the bed, changing my clothes, nightwear, bedding,
  socks and shirts, jewellery, an alarm clock, a blanket and a pillow, dreaming]
living room: [watching television, watching a movie, relaxing on the couch, playing video games,
  listening to music, entertaining visitors, sitting by the fire, reading a magazine,
  playing a board game, a family evening, a remote control, home entertainment devices,
  a football game on TV, chilling out]
dining room: [eating dinner together, the meal is ready and served, setting the table,
  clearing the table, a dinner party, sitting down to lunch, a feast with guests, tableware,
  serving dishes, napkins and fine china, wine glasses, a toast at dinner]
office: [working at my desk, answering email, an online meeting, doing paperwork, paying bills,
  studying, doing homework, writing a report, printing a document, using the computer,
  office supplies, pens and paper, files and folders, computer accessories, a work deadline,
  my boss and my clients]
laundry room: [doing the laundry, washing dirty clothes, ironing, drying clothes, laundry products]
garage: [the car, fixing a bicycle, tools and repairs]
gym: [exercising, a workout, lifting weights, running on a treadmill]
