"""Evaluation in the simulated house."""
