"""The nodes' parameters, and the YAML layers that set them. Nothing here needs ROS."""
