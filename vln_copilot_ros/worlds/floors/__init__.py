"""Real floor plans, and a robot with a laser that drives in them, simulated in the plane."""
