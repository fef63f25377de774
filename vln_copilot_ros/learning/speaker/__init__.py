"""The speaker: it writes an instruction for a route, and says how well one fits a route."""
