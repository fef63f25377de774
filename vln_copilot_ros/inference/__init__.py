"""Loads and runs neural networks, with ONNX Runtime, TensorRT, PyTorch and the model hub."""
