# A place that can be reached directly.

string place
geometry_msgs/Point position
uint16 view  # The index of the view that shows it
