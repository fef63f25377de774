"""Vision-and-language navigation for ROS 2 robots and for Matterport3D."""

__version__ = "0.1.0"
