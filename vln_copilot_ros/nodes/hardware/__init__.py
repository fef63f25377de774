"""The robot's sensors, base and hazard topics, and Nav2."""
