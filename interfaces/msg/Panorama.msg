# What the robot sees from one place. The captioner makes an Observation of it.

std_msgs/Header header
Step step
string place
geometry_msgs/Point position
float64 yaw
Shot[] shots
Waypoint[] waypoints
float64[] ranges
