"""What a `RobotClient` hears of a running task. This module can be imported without ROS."""

from dataclasses import dataclass

from vln_copilot_ros.core.records import Decision


@dataclass(frozen=True)
class Feedback(Decision):
    """The decision that the robot is carrying out, and how far it has come.

    Attributes:
        distance_left_m: Along the route. Unless the decision is a `stop`, others may follow it.
    """

    distance_left_m: float = 0.0
