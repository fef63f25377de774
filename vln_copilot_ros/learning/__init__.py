"""Everything that computes gradients or makes training data."""
