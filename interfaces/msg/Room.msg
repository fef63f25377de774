# Mapped places that lie in one room.

string label     # What to call it in a sentence, such as "the kitchen"
string kind      # Empty if unclear
string name      # The owner's name for one of its places, if any
string centre    # The id of the place to stand on, to be well inside it
string[] places
