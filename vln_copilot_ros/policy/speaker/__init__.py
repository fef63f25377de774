"""The speaker: a network that writes an instruction for a route, or scores one."""
