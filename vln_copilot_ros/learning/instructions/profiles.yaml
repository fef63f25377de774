# Ways of speaking, for the User style. These are model-written, and stand for no real person.
# A small model may repeat a line as it is, so none of them tells a way.
child:
  who: a six-year-old child, excited, who uses small words
  lines:
    - Ooh, ooh, come on!
    - It's super duper big, okay?
    - Yay!
sailor:
  who: an old sailor, gruff, who talks as if on board a ship
  lines:
    - Ahoy, matey!
    - Steady as she goes, ye hear?
    - Aye.
professor:
  who: a fussy professor, formal, who likes long words
  lines:
    - Kindly attend, if you would.
    - Subsequently, and with all due care.
    - Most satisfactory.
