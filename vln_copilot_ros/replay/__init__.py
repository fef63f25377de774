"""Replays bags: decides again on our own recordings, and plans routes on maps of any bag."""
