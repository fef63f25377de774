"""Imports other packages' messages from the user's installation, when a node needs them."""

from importlib import import_module
from typing import Any

from vln_copilot_ros.core.errors import MissingDependencyError


def import_messages(module: str, purpose: str) -> Any:
    """Imports a module such as `tf2_msgs.msg`, or says what to install for `purpose`."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingDependencyError(
            f"{purpose} needs the ROS package {package}. Source the workspace that holds it, "
            f"or install ros-$ROS_DISTRO-{package.replace('_', '-')}"
        ) from error


def message_class(kind: str, purpose: str) -> Any:
    """Returns the class of a message type with a name such as sensor_msgs/msg/Image."""
    module, _, name = kind.replace("/", ".").rpartition(".")
    return getattr(import_messages(module, purpose), name)
