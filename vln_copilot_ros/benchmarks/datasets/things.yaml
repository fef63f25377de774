# Things that no training instruction or annotation names, and the room where each is usually kept,
# for `instructions --kind things`. They are model-written and model-labelled. Only evaluation reads
# them, and no prompt was tuned on them.
kitchen:
  [aluminium foil, broccoli, can opener, carrots, casserole, cereal, cheese grater, cinnamon,
   cleaver, cling film, colander, flour, funnel, garlic press, juicer, ketchup, ladle, leftovers,
   mayonnaise, measuring spoons, mortar and pestle, muffin tin, mustard, nutcracker, oatmeal,
   oven mitt, paprika, pizza cutter, pressure cooker, saucepan, sieve, skillet, slow cooker,
   spaghetti, spatula, sugar, teaspoon, tongs, tupperware, vinegar, waffle iron, whisk, wok,
   yoghurt, zester]
bathroom:
  [aftershave, air freshener, antiseptic, aspirin, bandages, bleach, body wash, bubble bath,
   cleanser, comb, contact lenses, cotton swabs, cotton wool, curlers, dental floss, dentures,
   deodorant, descaler, epsom salts, exfoliating scrub, eyeliner, flannel, hair gel, hairdryer,
   hairspray, laxatives, loofah, mascara, moisturiser, mouthwash, nail clippers, pumice stone,
   razor, retainer, rubber duck, squeegee, sunscreen, talcum powder, toothbrush, toothpaste]
bedroom:
  [bedsocks, bedtime story, blouse, bolster, boxer shorts, bra, bracelet, brooch, cardigan,
   cpap machine, cufflinks, diary, earplugs, earrings, hot water bottle, leggings, lingerie, locket,
   mattress protector, negligee, nightcap, nightgown, nightie, pantyhose, sleep mask,
   sleeping pills, snooze alarm, stockings, underwear, wristwatch]
living room:
  [antimacassar, blu-ray discs, cable modem, camcorder, crossword, dominoes, dvd player, fire poker,
   game console, gamepad, hdmi cable, hi-fi, jigsaw puzzle, joystick, karaoke machine, knitting,
   nintendo, photo album, playstation, projector remote, satellite receiver, scrabble set, soundbar,
   streaming stick, turntable, tv guide, vinyl records, xbox]
dining room:
  [butter dish, cake stand, carving set, chafing dish, champagne flutes, chopsticks, crockery,
   cruet, dessert forks, dinner service, finger bowls, gravy boat, ice tongs, lazy susan,
   napkin rings, pepper mill, punchbowl, salad servers, salt cellar, soup tureen, steak knives,
   toothpicks, trivet, wine goblets]
office:
  [ballpoint, business cards, chequebook, clipboard, dictaphone, envelopes, eraser, fountain pen,
   hard drive, headset, highlighter, inkwell, invoices, laminator, ledger, letter opener, mousepad,
   paperclips, paperweight, payslips, pencil sharpener, postage stamps, receipts, resume,
   ring binder, router, rubber stamp, scanner, spreadsheet, tax return, thumbtacks, toner cartridge,
   usb drive]
