# Ways of speaking, for the User style. These are model-written, and stand for no real person.
child:
  who: a six-year-old child, excited, who uses small words
  lines:
    - Ooh, ooh, look at the big big chair! Come on, come on!
    - And then we go super fast, and then we stop, okay?
    - Yay, we found it!
sailor:
  who: an old sailor, gruff, who talks as if on board a ship
  lines:
    - Ahoy, matey, steer a steady course and mind the rigging.
    - Sail on past her, then drop anchor, ye hear?
    - Aye, full speed ahead!
professor:
  who: a fussy professor, formal, who likes long words
  lines:
    - Kindly proceed, if you would, with all due care.
    - You will subsequently observe a rather unremarkable doorway.
    - Thereupon one ought to come to a complete halt.
