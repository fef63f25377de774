"""Simulates a TurtleBot2 with a laser on a floor plan: it takes velocities, and gives readings."""

import math
from functools import partial

import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.camera import LENS, draw_pose
from vln_copilot_ros.worlds.floors.walls import Walls
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings

STEP_S = 0.1
# Each sensor gives a reading once in so many steps. Scans are most of a run's cost, so the laser is
# half as fast as an RPLidar, which makes driving no easier.
_CAMERA_STEPS = 2
_LASER_STEPS = 4
_LOCALISER_STEPS = 5
# Each of these is a standard deviation.
_LASER_NOISE_M = 0.01
_SLIP = (0.02, 0.01)  # Of the odometry's scales, for distances and for turns.
_DRIFT_RAD = 0.01  # Of its heading, after one metre.
_LOCALISER_NOISE = np.array([0.04, 0.04, math.radians(1.5)])
_LOCALISER_MEMORY = 0.9  # The correlation between one error of the localiser and the next.
_DROPPED_BEAMS = 0.01  # This fraction of the laser's beams has no return.
_ANGLES = np.linspace(-math.pi, math.pi, turtlebot.LASER_BEAMS, endpoint=False)


class FloorSimulator:
    """A disc that rolls among walls, with a noisy laser, odometry and localiser.

    It is a `RobotSimulator`. Its attributes are ground truth, for scoring alone.

    Attributes:
        trace: The true pose at the start and after each step, in the plan's frame.
        collisions: The number of contacts. Those within a second of each other count once.
    """

    def __init__(self, walls: Walls, start: Pose, rng: np.random.Generator) -> None:
        self.trace = [start]
        self.collisions = 0
        self._walls = walls
        self._rng = rng
        self._velocity = Velocity()
        self._commanded_at = self._touched_at = -math.inf
        self._odometry = Pose(0.0, 0.0, 0.0)
        self._scales = 1 + rng.normal(0, _SLIP)
        self._error = rng.normal(0, _LOCALISER_NOISE)

    @property
    def now(self) -> float:
        """The simulated time, in seconds."""
        return (len(self.trace) - 1) * STEP_S

    def command(self, velocity: Velocity) -> None:
        """Sets the velocity, within the base's limits. It holds for `COMMAND_TIMEOUT_S`."""
        limits = turtlebot.MAX_SPEED_M_S, turtlebot.MAX_TURN_RAD_S
        parts = zip(velocity, limits, strict=True)
        self._velocity = Velocity(*(min(max(part, -limit), limit) for part, limit in parts))
        self._commanded_at = self.now

    def step(self) -> Readings:
        """Advances by `STEP_S`, and returns what the robot's drivers would give."""
        is_stale = self.now - self._commanded_at > turtlebot.COMMAND_TIMEOUT_S
        velocity, bumper = self._roll(Velocity() if is_stale else self._velocity)
        self._reckon(velocity)
        now, pose, steps = self.now, self.trace[-1], len(self.trace) - 1
        transforms = [self._odometry.as_transform("odom", BASE, now)]
        if steps % _LOCALISER_STEPS == 1:
            transforms.append(self._localise(pose).as_transform("map", "odom", now))
        scan = self._scan() if steps % _LASER_STEPS == 1 else None
        picture = None
        if steps % _CAMERA_STEPS == 1:
            picture = CameraImage(now, CAMERA, partial(draw_pose, pose), LENS)
        return Readings(now, self._odometry, velocity, transforms, bumper, scan, picture)

    def _roll(self, velocity: Velocity) -> tuple[Velocity, int | None]:
        """Moves the base. A wall stops it, and presses its middle bumper, but lets it turn."""
        before = self.trace[-1]
        after = _advance(before, velocity.forward_m_s * STEP_S, velocity.turn_rad_s * STEP_S)
        if velocity.forward_m_s and self._walls.clearance_at(*after[:2]) < turtlebot.RADIUS_M:
            self.collisions += self.now - self._touched_at > 1
            self._touched_at = self.now
            self.trace.append(before._replace(yaw=after.yaw))
            return velocity._replace(forward_m_s=0.0), 1 if velocity.forward_m_s > 0 else None
        self.trace.append(after)
        return velocity, None

    def _reckon(self, velocity: Velocity) -> None:
        forward_m, turn_rad = (self._scales * velocity * STEP_S).tolist()
        turn_rad += self._rng.normal(0, _DRIFT_RAD * math.sqrt(abs(forward_m)))
        self._odometry = _advance(self._odometry, forward_m, turn_rad)

    def _localise(self, pose: Pose) -> Pose:
        """Returns the transform from `map` to `odom`, with an error that wanders slowly."""
        self._error *= _LOCALISER_MEMORY
        self._error += self._rng.normal(0, _LOCALISER_NOISE * math.sqrt(1 - _LOCALISER_MEMORY**2))
        return Pose(*(self._error + pose).tolist()).compose(self._odometry.inverse())

    def _scan(self) -> LaserScan:
        x, y, yaw = self.trace[-1]
        nearest_m, farthest_m = turtlebot.LASER_RANGE_M
        ranges = self._walls.cast(x, y, yaw + _ANGLES, farthest_m)
        ranges += self._rng.normal(0, _LASER_NOISE_M, len(ranges))
        ranges[self._rng.random(len(ranges)) < _DROPPED_BEAMS] = np.inf
        return LaserScan(self.now, LASER, _ANGLES, ranges, nearest_m, farthest_m)


def _advance(pose: Pose, forward_m: float, turn_rad: float) -> Pose:
    yaw = pose.yaw + turn_rad / 2
    x, y = pose.x + forward_m * math.cos(yaw), pose.y + forward_m * math.sin(yaw)
    return Pose(x, y, wrap(pose.yaw + turn_rad))
