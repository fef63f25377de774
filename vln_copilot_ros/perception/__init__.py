"""Turning what the agent sees and hears into numbers."""
