"""Records to the fields of ROS messages, and back. Nothing here needs ROS."""
