# What the agent perceives from one place. Metres and radians, in the header's frame.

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

# From a robot only:
string caption    # Of the whole place
float64[] ranges  # Metres to the nearest obstacle on each degree of yaw; 0 where unknown
float64 taken_at  # The Unix time of the panorama, which is earlier for a recalled one

ViewEmbeddings embeddings
string warning    # What was wrong with a sensor at this look. The map does not keep it
string[] in_reach # The known places to which the way is clear at this look. Not kept either
