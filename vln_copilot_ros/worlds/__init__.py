"""Worlds supply observations and carry out moves."""
