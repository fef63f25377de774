"""Says how to get ROS where it is missing. Importing this module imports none."""

from importlib import import_module
from importlib.util import find_spec

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.share import shared_path


def require_ros() -> None:
    """Raises a MissingDependencyError if rclpy is absent, or our messages are absent or old."""
    if find_spec("rclpy") is None:
        raise MissingDependencyError(
            "ROS 2 was not found: rclpy cannot be imported. Source an installation "
            "(`source /opt/ros/<distro>/setup.bash`), or run `make setup` in a clone of "
            "vln_copilot_ros and then `source .venv/bin/activate`, which brings ROS as wheels"
        )
    if find_spec("vln_copilot_interfaces") is None:
        raise MissingDependencyError(
            "the package vln_copilot_interfaces is not built or not sourced. In your workspace "
            "run `colcon build --base-paths src src/vln_copilot_ros/interfaces` and "
            "`source install/setup.bash`, or run `make setup` in a clone of vln_copilot_ros"
        )
    built = import_module("vln_copilot_interfaces.msg")
    defined = (file.stem for file in shared_path("interfaces/msg").glob("*.msg"))
    if absent := sorted(name for name in defined if not hasattr(built, name)):
        raise MissingDependencyError(
            f"the installed vln_copilot_interfaces is older than this code, and lacks {absent[0]}: "
            "rebuild the interfaces, with `colcon build --base-paths src "
            "src/vln_copilot_ros/interfaces` in your workspace, or `make setup` in a clone"
        )
