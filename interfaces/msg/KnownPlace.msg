# A place of the map.

string id
geometry_msgs/Point position
int64 observation  # The number of the latest observation made there; -1 for a frontier
string caption
string[] neighbours
string name        # The name that the owner gave it, if any
