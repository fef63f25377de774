"""Heavy libraries are extras, and a missing one gives its install command."""

from importlib.util import find_spec

from vln_copilot_ros.core.errors import MissingDependencyError

_EXTRAS = {"onnxruntime": "cpu", "torch": "torch", "onnx": "torch"}


def require(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise MissingDependencyError(
            f"{purpose} needs {module}. Install it with `pip install {module}`, "
            f"or with `pip install '.[{_EXTRAS[module]}]'` in a clone of this package"
        )
