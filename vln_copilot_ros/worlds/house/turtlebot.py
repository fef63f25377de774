"""The simulated TurtleBot2: a Kobuki base, an Astra camera and perhaps an RPLidar."""

import math
from dataclasses import dataclass

from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose, Transform

RADIUS_M = 0.178
HEIGHT_M = 0.42
MAX_SPEED_M_S = 0.7
MAX_TURN_RAD_S = math.pi
COMMAND_TIMEOUT_S = 0.6

CAMERA_POSITION = (-0.087, 0.0, 0.3)
IMAGE_SIZE = (320, 240)
FOCAL_LENGTH_PX = IMAGE_SIZE[0] / 2 / math.tan(math.radians(60) / 2)
VERTICAL_FIELD_DEG = 2 * math.degrees(math.atan2(IMAGE_SIZE[1] / 2, FOCAL_LENGTH_PX))
DEPTH_RANGE_M = (0.6, 8.0)

LASER_POSITION = (0.0, 0.0, 0.44)
LASER_BEAMS = 360
LASER_RANGE_M = (0.15, 12.0)

BASE, CAMERA, LASER = "base_footprint", "camera_color_optical_frame", "laser"
MOUNTS = (
    Transform(BASE, CAMERA, None, CAMERA_POSITION, (-0.5, 0.5, -0.5, 0.5)),
    Transform(BASE, LASER, None, LASER_POSITION, (0.0, 0.0, 0.0, 1.0)),
)


@dataclass(frozen=True)
class Readings:
    """The laser and the camera run at half the rate of the odometry.

    `bumper` is the one pressed, as Kobuki numbers them: 0 left, 1 centre, 2 right.
    """

    stamp: float
    odometry: Pose
    velocity: Velocity
    transforms: list[Transform]
    bumper: int | None
    scan: LaserScan | None = None
    colour: CameraImage | None = None
    depth: CameraImage | None = None
