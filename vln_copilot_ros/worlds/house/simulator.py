"""The robot in the house: it takes velocities, and gives what a TurtleBot2's drivers would."""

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
_SENSOR_STEPS, _LOCALISER_STEPS = 2, 5
_LOCALISER_NOISE = (0.04, 0.04, math.radians(1.5))
_LOCALISER_MEMORY = 0.9
_LASER_NOISE_M = 0.01


class Simulator:
    """`pose`, `trace` and `collisions` are the truth, for the scorer alone."""

    def __init__(
        self, plan: FloorPlan, furniture: Furniture, start: Pose, laser: bool, localiser: bool
    ) -> None:
        self._model = build_model(plan, furniture)
        self._data = mujoco.MjData(self._model)
        self._data.qpos = start
        self._rng = np.random.default_rng([plan.seed, abs(hash(start))])
        self.camera = Camera(self._model, self._rng.spawn(1)[0])
        self._laser, self._localiser = laser, localiser
        self._steps = 0
        self._command, self._commanded_at = Velocity(), -math.inf
        self._odometry = Pose(0.0, 0.0, 0.0)
        self._slip = 1 + self._rng.normal(0, (0.02, 0.02, 0.01))
        self._error = self._rng.normal(0, _LOCALISER_NOISE)
        self._touched_at = -math.inf
        self.trace = [start]
        self.collisions = 0

    @property
    def now(self) -> float:
        return self._steps * STEP_S

    @property
    def pose(self) -> Pose:
        return self.trace[-1]

    def command(self, velocity: Velocity) -> None:
        tops = np.array([turtlebot.MAX_SPEED_M_S, turtlebot.MAX_TURN_RAD_S])
        self._command = Velocity(*np.clip(np.nan_to_num(velocity), -tops, tops))
        self._commanded_at = self.now

    def step(self) -> Readings:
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
        """A touch anywhere is a collision, but only the front has a bumper."""
        data, touch = self._data, None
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
        """Stands in for AMCL: the truth, with an error that wanders."""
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
