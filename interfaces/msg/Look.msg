# Asks the world for an Observation. It is repeated each second until the map has one.

std_msgs/Header header
Step step
