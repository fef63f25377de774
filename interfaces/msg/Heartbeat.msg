# A node's sign of life, with the episode that it is working on.
# Sent ten times a second by the wall clock, and on each change. Silence stops the robot.

bool busy
string episode
bool docked  # From `motion`: the robot stands on its charger
