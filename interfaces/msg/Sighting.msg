# A stored view that a reply or a search points to.

string place                  # The id of the place that it was seen from
geometry_msgs/Point position  # Of that place, in the map's frame
string room                   # What to call the room there
string caption
float64 taken_at              # Unix time; 0 if unknown
uint8[] thumbnail             # JPEG; may be empty
geometry_msgs/Point[<=1] object_position  # Of the thing itself, if its range is known
