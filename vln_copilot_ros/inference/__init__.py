"""Running models: ONNX Runtime, TensorRT, PyTorch devices and the model hub."""
