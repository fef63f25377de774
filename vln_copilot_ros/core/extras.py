"""Checks for optional libraries, and says how to install one that is missing."""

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
    """Applies `require` to all of the `vision` extra, or of `demo`, which includes `vision`."""
    for module, (_, source) in _SOURCES.items():
        if module == "torch" or source in (extra, "vision"):
            require(module, purpose, extra)


def require(module: str, purpose: str, extra: str = "") -> None:
    """Raises MissingDependencyError, with the command to install it, if `module` is absent.

    Args:
        module: The name under which the library is imported.
        purpose: What needs it, such as "training". It starts the message.
        extra: The extra to recommend. By default it is the smallest that has the library.
    """
    if find_spec(module) is None:
        package, source = _SOURCES[module]
        raise MissingDependencyError(
            f"{purpose} needs {module}. Install it with `pip install {package}`, "
            f"or with `pip install '.[{extra or source}]'` in a clone of this package"
        )
