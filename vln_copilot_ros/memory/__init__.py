"""The agent's memory of a building: the SQLite store, and the topological map rebuilt from it."""
