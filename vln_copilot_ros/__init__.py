"""Vision-and-language navigation for ROS 2 robots and for Matterport3D."""

from vln_copilot_ros import _compat  # noqa: F401

__version__ = "0.1.0"
