# A room that the robot must never enter.

string words     # What the owner calls it. It covers the room of a place that has this name
string kind      # If given, it covers every room of this kind
string[] places  # Ids of places whose rooms it covers
