# A place of the map.

string id
geometry_msgs/Point position
int64 observation  # The number of the latest one made there; -1 if it was never stood on
string caption
string[] neighbours
string name        # Given by a user
