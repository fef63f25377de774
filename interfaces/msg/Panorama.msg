# What the robot sees from one place. The captioner turns it into an Observation.

std_msgs/Header header
Step step
string place
geometry_msgs/Point position
float64 yaw
Shot[] shots
Waypoint[] waypoints
float64[] ranges
