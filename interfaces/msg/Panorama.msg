# What the robot sees from one place. The captioner turns it into an Observation.

std_msgs/Header header
Step step
string place
geometry_msgs/Point position
float64 yaw
Shot[] shots
Waypoint[] waypoints
float64[] ranges
string warning            # What was wrong with a sensor at this look
Observation[<=1] earlier  # For a close view: the place's stored observation, which gains the shot
string[] in_reach         # The known places to which the way is clear at this look
