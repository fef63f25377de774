"""Generating instruction sets for a building, in several speaking styles."""
