"""The simulated TurtleBot2's dimensions: a Kobuki base, an Astra camera and an optional RPLidar."""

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

CAMERA_POSITION = (-0.087, 0.0, 0.3)  # Metres, in the base's frame.
IMAGE_SIZE = (320, 240)  # Width and height.
DEPTH_SIZE = (160, 120)  # The robot's software reduces a larger image to this.
FOCAL_LENGTH_PX = IMAGE_SIZE[0] / 2 / math.tan(math.radians(60) / 2)
VERTICAL_FIELD_DEG = 2 * math.degrees(math.atan2(IMAGE_SIZE[1] / 2, FOCAL_LENGTH_PX))
DEPTH_RANGE_M = (0.6, 8.0)

LASER_POSITION = (0.0, 0.0, 0.44)
LASER_BEAMS = 360
LASER_RANGE_M = (0.15, 12.0)

BASE = "base_footprint"
CAMERA = "camera_color_optical_frame"
LASER = "laser"
MOUNTS = (
    Transform(BASE, CAMERA, None, CAMERA_POSITION, (-0.5, 0.5, -0.5, 0.5)),
    Transform(BASE, LASER, None, LASER_POSITION, (0.0, 0.0, 0.0, 1.0)),
)


@dataclass(frozen=True)
class Readings:
    """What the robot's drivers give at one step of the simulator.

    The laser and the camera give a reading at every second step, and None at the others.

    Attributes:
        stamp: The simulated time, in seconds.
        odometry: The base's pose in `odom`, which drifts.
        velocity: The base's measured velocity.
        transforms: From `odom` to the base, and at some steps from `map` to `odom`.
        bumper: The one that is pressed, as Kobuki numbers them: 0 left, 1 centre, 2 right.
    """

    stamp: float
    odometry: Pose
    velocity: Velocity
    transforms: list[Transform]
    bumper: int | None
    scan: LaserScan | None = None
    colour: CameraImage | None = None
    depth: CameraImage | None = None
