# What an episode's decisions depend on, beyond its Episode message. Sent just before that.

std_msgs/Header header
string episode
bool may_ask
KeepOutRule[] rules
string home          # The id of the robot's home; empty if none is set
RobotPose[<=1] pose  # Empty if unknown
Contact[] contacts   # The obstacles that were only felt
string understood    # What the instruction was taken to ask for, in plain words
