"""Says how to get ROS where it is missing. This module imports none."""

from importlib.util import find_spec

from vln_copilot_ros.core.errors import MissingDependencyError


def require_ros() -> None:
    """Raises a MissingDependencyError unless rclpy and this package's messages can be found."""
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
