"""The topological map and the store that it is rebuilt from."""
