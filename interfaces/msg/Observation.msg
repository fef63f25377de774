# What the agent perceives from one place.

std_msgs/Header header
Step step
string place
geometry_msgs/Point position
float64 yaw        # The way that the agent faces
float64 elevation
View[] views
Waypoint[] waypoints
Box[] boxes
Features features
