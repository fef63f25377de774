"""Heavy libraries are extras, and a missing one gives its install command."""

from importlib.util import find_spec

from vln_copilot_ros.core.errors import MissingDependencyError

# Each module's package, and the extra that brings it.
_SOURCES = {
    "onnxruntime": ("onnxruntime", "cpu"),
    "torch": ("torch", "torch"),
    "onnx": ("onnx", "torch"),
    "safetensors": ("safetensors", "torch"),
    "tensorboardX": ("tensorboardX", "torch"),
    "cv2": ("opencv-python-headless", "vision"),
    "skimage": ("scikit-image", "vision"),
    "transformers": ("transformers", "vision"),
    "PIL": ("pillow", "vision"),
    "sklearn": ("scikit-learn", "copilot"),
    "mujoco": ("mujoco", "demo"),
    "trimesh": ("trimesh", "demo"),
}


def require_extra(extra: str, purpose: str) -> None:
    """For `vision`, or for `demo`, which includes it."""
    for module, (_, source) in _SOURCES.items():
        if module == "torch" or source in (extra, "vision"):
            require(module, purpose, extra)


def require(module: str, purpose: str, extra: str = "") -> None:
    if find_spec(module) is None:
        package, source = _SOURCES[module]
        raise MissingDependencyError(
            f"{purpose} needs {module}. Install it with `pip install {package}`, "
            f"or with `pip install '.[{extra or source}]'` in a clone of this package"
        )
