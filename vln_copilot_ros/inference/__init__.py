"""Loads and runs neural networks, with ONNX Runtime, TensorRT, PyTorch and the model hub."""

import os

# When imported, ONNX Runtime otherwise starts a thread that sends usage events to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
