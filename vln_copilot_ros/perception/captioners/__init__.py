"""Models that put pictures into words. Importing one imports PyTorch."""
