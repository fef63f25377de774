"""Turns camera images and range readings into captions, objects, features and waypoints."""
