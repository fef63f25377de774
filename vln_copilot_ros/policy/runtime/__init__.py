"""Bundles, checkpoints, export, and running the network in ONNX Runtime or PyTorch."""
