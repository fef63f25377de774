"""Models that describe images in words. Importing `blip` or `vlm` imports PyTorch."""
