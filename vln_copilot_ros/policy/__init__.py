"""Policies score the places on the map against an instruction."""
