"""Episodes, result files, metrics and evaluation runs."""
