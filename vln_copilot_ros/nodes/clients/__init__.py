"""The world, the map, the copilot and the agent, as seen over ROS."""
