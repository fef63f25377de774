"""Metrics, result files, comparisons of runs and learning curves."""
