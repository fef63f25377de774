"""The shapes of the robots that can be simulated, and where their sensors are."""

import math
from dataclasses import dataclass

from scipy.spatial.transform import Rotation

from vln_copilot_ros.robot.transforms import Pose, Transform
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER


@dataclass(frozen=True)
class RobotShape:
    """An upright cylinder on a Kobuki base. Positions are in metres, in the base's frame."""

    radius_m: float
    height_m: float
    camera_position: tuple[float, float, float]
    depth_range_m: tuple[float, float]
    laser_position: tuple[float, float, float]
    laser_yaw: float = 0.0

    def camera_mount(self, elevation: float, stamp: float | None) -> Transform:
        """From the base to the optical frame of a camera that is tilted up by `elevation`."""
        turn = Rotation.from_euler("xz", (elevation - math.pi / 2, -math.pi / 2))
        return Transform(BASE, CAMERA, stamp, self.camera_position, turn.as_quat().tolist())

    @property
    def laser_mount(self) -> Transform:
        quaternion = Pose(0, 0, self.laser_yaw).quaternion
        return Transform(BASE, LASER, None, self.laser_position, quaternion)


TURTLEBOT2 = RobotShape(
    turtlebot.RADIUS_M,
    turtlebot.HEIGHT_M,
    turtlebot.CAMERA_POSITION,
    turtlebot.DEPTH_RANGE_M,
    turtlebot.LASER_POSITION,
)
# With its arm folded. Its laser is on top of the camera's tower, and looks backwards.
LOCOBOT = RobotShape(0.2, 0.63, (0.05, 0.0, 0.55), (0.3, 8.0), (0.0, 0.0, 0.65), math.pi)
