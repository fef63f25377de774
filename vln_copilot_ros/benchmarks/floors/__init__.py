"""Evaluation on real floor plans, in which the robot drives by its own laser."""
