# Where the robot is, in the frame of the map's places, which the header names.

std_msgs/Header header
geometry_msgs/Point position
float64 yaw   # Radians, counter-clockwise from +x
string place  # Its id, in a world that has nothing but places. Empty on a robot
