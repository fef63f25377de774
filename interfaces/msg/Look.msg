# Asks the world for an Observation. It is repeated each second until the map has one.

std_msgs/Header header
Step step
bool again    # Take one close view straight ahead, without turning, in place of a panorama
string place  # With `again`: the mapped place to which the view is added
bool moving   # With `again`: the robot is driving, and the view is taken without stopping it
