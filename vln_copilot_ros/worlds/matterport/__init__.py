"""Matterport3D's buildings as graphs, with no simulator to compile."""
