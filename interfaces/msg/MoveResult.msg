# How a Move ended.

std_msgs/Header header
Step step
Fault fault
RobotPose[<=1] pose  # Where the robot then is, if that is known
