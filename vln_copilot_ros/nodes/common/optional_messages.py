"""Other people's messages, imported from the user's installation when a node needs them."""

from importlib import import_module
from typing import Any

from vln_copilot_ros.core.errors import MissingDependencyError


def import_messages(module: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingDependencyError(
            f"{purpose} needs the ROS package {package}. Source the workspace that holds it, "
            f"or install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        ) from error


def message_class(kind: str, purpose: str) -> Any:
    """From a name such as sensor_msgs/msg/Image."""
    module, _, name = kind.replace("/", ".").rpartition(".")
    return getattr(import_messages(module, purpose), name)
