"""Simulates a TurtleBot2 in a house: it takes velocities, and gives what the drivers would."""

import math
from functools import partial

import mujoco
import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.camera import INTRINSICS, Camera
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import FloorPlan
from vln_copilot_ros.worlds.house.scene import SEEN, UNSEEN, WALLS, build_model, cast_rays
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings

STEP_S = 0.1
_SENSOR_STEPS = 2  # The laser and the camera give a reading once in so many steps.
_LOCALISER_STEPS = 5  # And so does the localiser.
_LOCALISER_NOISE = (0.04, 0.04, math.radians(1.5))  # Standard deviations of x, y and yaw.
_LOCALISER_MEMORY = 0.9  # The correlation between one error of the localiser and the next.
_LASER_NOISE_M = 0.01  # A standard deviation.


class Simulator:
    """The robot's physics and noisy sensors, advanced by `STEP_S` seconds at each `step`.

    `pose`, `trace` and `collisions` are ground truth, for scoring alone.

    Args:
        plan: The house.
        furniture: The models that the plan names.
        start: The robot's first pose, in the house's frame.
        laser: Whether the robot has a laser, besides its depth camera.
        localiser: Whether to give a noisy transform from `map` to `odom`, as AMCL would.

    Attributes:
        trace: The true pose at the start and after each step.
        collisions: The number of contacts. Those within a second of each other count once.
    """

    def __init__(
        self, plan: FloorPlan, furniture: Furniture, start: Pose, laser: bool, localiser: bool
    ) -> None:
        self._model = build_model(plan, furniture)
        self._data = mujoco.MjData(self._model)
        self._data.qpos = start
        self._rng = np.random.default_rng([plan.seed, abs(hash(start))])
        self.camera = Camera(self._model, self._rng.spawn(1)[0])
        self._laser = laser
        self._localiser = localiser
        self._steps = 0
        self._command = Velocity()
        self._commanded_at = -math.inf
        self._odometry = Pose(0.0, 0.0, 0.0)
        self._slip = 1 + self._rng.normal(0, (0.02, 0.02, 0.01))
        self._error = self._rng.normal(0, _LOCALISER_NOISE)
        self._touched_at = -math.inf
        self.trace = [start]
        self.collisions = 0

    @property
    def now(self) -> float:
        """The simulated time, in seconds."""
        return self._steps * STEP_S

    @property
    def pose(self) -> Pose:
        """The robot's true pose, in the house's frame."""
        return self.trace[-1]

    def command(self, velocity: Velocity) -> None:
        """Set the velocity, clipped to the base's limits. It holds for `COMMAND_TIMEOUT_S`."""
        limits = np.array([turtlebot.MAX_SPEED_M_S, turtlebot.MAX_TURN_RAD_S])
        self._command = Velocity(*np.clip(np.nan_to_num(velocity), -limits, limits))
        self._commanded_at = self.now

    def step(self) -> Readings:
        """Advance by `STEP_S`, and return the readings. An image is rendered only if it is read."""
        before = self.pose
        bumper = self._drive()
        self._steps += 1
        self.trace.append(Pose(*self._data.qpos.tolist()))
        moved = before.inverse().compose(self.pose)
        self._odometry = self._odometry.compose(Pose(*(self._slip * moved + self._drift(moved))))
        transforms = [self._odometry.as_transform("odom", BASE, self.now)]
        if self._localiser and self._steps % _LOCALISER_STEPS == 1:
            transforms.append(self._correction().as_transform("map", "odom", self.now))
        velocity = Velocity(moved.x / STEP_S, moved.yaw / STEP_S)
        basic = self.now, self._odometry, velocity, transforms, bumper
        if self._steps % _SENSOR_STEPS:
            return Readings(*basic)
        colour = partial(self.camera.colour, self.pose, float(self._data.qvel[2]))
        return Readings(
            *basic,
            self._scan() if self._laser else None,
            CameraImage(self.now, CAMERA, colour, INTRINSICS),
            CameraImage(self.now, CAMERA, partial(self.camera.depth_m, self.pose), INTRINSICS),
        )

    def _drive(self) -> int | None:
        """Run one step's physics, and return the bumper that is pressed, if any.

        A contact anywhere is a collision, but only the front has bumpers.
        """
        data = self._data
        touch = None
        timed_out = self.now - self._commanded_at > turtlebot.COMMAND_TIMEOUT_S
        forward, turn = Velocity() if timed_out else self._command
        for _ in range(round(STEP_S / self._model.opt.timestep)):
            data.ctrl = forward * math.cos(data.qpos[2]), forward * math.sin(data.qpos[2]), turn
            mujoco.mj_step(self._model, data)
            if data.ncon:
                x, y = data.contact.pos[0, :2] - data.qpos[:2]
                touch = wrap(math.atan2(y, x) - data.qpos[2])
        if touch is None:
            return None
        self.collisions += self.now - self._touched_at > 1
        self._touched_at = self.now
        return None if abs(touch) > math.pi / 2 else 1 - int(np.sign(int(touch / 0.5)))

    def _drift(self, moved: Pose) -> Array:
        return np.array([0, 0, self._rng.normal(0, 0.01 * math.sqrt(abs(moved.x)))])

    def _correction(self) -> Pose:
        """The transform from `map` to `odom`: the true pose, with a slowly wandering error."""
        fresh = self._rng.normal(0, _LOCALISER_NOISE) * math.sqrt(1 - _LOCALISER_MEMORY**2)
        self._error = _LOCALISER_MEMORY * self._error + fresh
        return Pose(*(self.pose + self._error)).compose(self._odometry.inverse())

    def _scan(self) -> LaserScan:
        angles = np.linspace(-math.pi, math.pi, turtlebot.LASER_BEAMS, endpoint=False)
        origin = np.array([*self.pose.xy, turtlebot.LASER_POSITION[2]])
        groups = [WALLS, SEEN, UNSEEN]
        _, ranges = cast_rays(self._model, self._data, origin, self.pose.yaw + angles, groups)
        nearest, farthest = turtlebot.LASER_RANGE_M
        noisy = ranges + self._rng.normal(0, _LASER_NOISE_M, len(ranges))
        ranges = np.where((ranges < nearest) | (ranges > farthest), np.inf, noisy)
        return LaserScan(self.now, LASER, angles, ranges, nearest, farthest)
