"""Records, geometry, settings and errors: what every other package shares."""
