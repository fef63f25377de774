"""A wheeled robot without ROS: transforms, sensors, looking around, driving and safety."""
