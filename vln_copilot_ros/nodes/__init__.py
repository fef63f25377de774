"""The ROS 2 nodes. They translate messages and call the packages below them."""
