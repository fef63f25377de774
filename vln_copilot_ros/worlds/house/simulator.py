"""Simulates a TurtleBot2 in a house: it takes velocities, and gives what the drivers would."""

import math
from functools import partial
from typing import Any

import mujoco
import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.perception.ranging.sweeps import LaserScan
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose, Transform
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house._household import Household
from vln_copilot_ros.worlds.house._robots import TURTLEBOT2
from vln_copilot_ros.worlds.house._slam import DriftingSlam
from vln_copilot_ros.worlds.house.camera import INTRINSICS, Camera, _Moment
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle
from vln_copilot_ros.worlds.house.scene import PEOPLE, SEEN, UNSEEN, WALLS, build_model, cast_rays
from vln_copilot_ros.worlds.house.turtlebot import BASE, CAMERA, LASER, Readings

STEP_S = 0.1
_SENSOR_STEPS = 2  # The laser and the camera give a reading once in so many steps.
_LOCALISER_STEPS = 5  # And so does the localiser.
_LOCALISER_NOISE = (0.04, 0.04, math.radians(1.5))  # Standard deviations of x, y and yaw.
_LOCALISER_MEMORY = 0.9  # The correlation between one error of the localiser and the next.
_LASER_NOISE_M = 0.01  # A standard deviation.


class Simulator:
    """The robot's physics and noisy sensors, advanced by `STEP_S` seconds at each `step`.

    All that it tells besides the readings is ground truth, for scoring alone.

    Args:
        plan: The house, with its doors and people.
        furniture: The models that the plan names.
        start: The robot's first pose, in the house's frame.
        laser: Whether the robot has a laser, besides its depth camera.
        localiser: Whether to give a noisy transform from `map` to `odom`, as AMCL would.
        slam_frame: If given, the localiser drifts from this transform from the house to `map`,
            and jumps back towards it at loop closures, as a SLAM node would.

    Attributes:
        shape: The robot's size, and where its sensors are.
        mounts: The static transforms from the base to the sensors.
        trace: The true pose at the start and after each step.
        collisions: The number of contacts that the robot caused. Those within a second of each
            other count once.
        bumps: Likewise, of those in which a person walked into the robot, or stepped towards it in
            the half second before.
    """

    shape = TURTLEBOT2
    mounts: tuple[Transform, ...] = turtlebot.MOUNTS

    def __init__(
        self,
        plan: FloorPlan,
        furniture: Furniture,
        start: Pose,
        laser: bool,
        localiser: bool,
        slam_frame: Pose | None = None,
    ) -> None:
        self._model = self._build_model(plan, furniture)
        self._data = mujoco.MjData(self._model)
        self._data.qpos = start
        self._rng = np.random.default_rng([plan.seed, abs(hash(start)) + plan.day])
        camera_rng, household_rng, slam_rng = self._rng.spawn(3)
        self.camera = Camera(self._model, camera_rng, self.shape.depth_range_m)
        self._household = Household(plan, self.shape, start.xy, STEP_S, household_rng)
        self._slam = DriftingSlam(slam_frame, start, slam_rng) if slam_frame else None
        self._elevation = 0.0
        self._laser = laser
        self._localiser = localiser
        self._steps = 0
        self._command = Velocity()
        self._commanded_at = -math.inf
        self._odometry = Pose(0.0, 0.0, 0.0)
        self._slip = 1 + self._rng.normal(0, (0.02, 0.02, 0.01))
        self._error = self._rng.normal(0, _LOCALISER_NOISE)
        self._touched_at = self._bumped_at = -math.inf
        self.trace = [start]
        self.collisions = 0
        self.bumps = 0

    @property
    def now(self) -> float:
        """The simulated time, in seconds."""
        return self._steps * STEP_S

    @property
    def pose(self) -> Pose:
        """The robot's true pose, in the house's frame."""
        return self.trace[-1]

    @property
    def shut_doors(self) -> frozenset[Rectangle]:
        """The doorways whose doors are shut now."""
        return self._household.shut

    @property
    def loop_closures(self) -> int:
        """How often the localiser has jumped."""
        return self._slam.closures if self._slam else 0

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
        transforms = [self._odometry.as_transform("odom", BASE, self.now), *self._move_joints()]
        if self._slam:
            self._slam.follow(self.pose)
        if self._localiser and self._steps % _LOCALISER_STEPS == 1:
            transforms.append(self._correction().as_transform("map", "odom", self.now))
        velocity = Velocity(moved.x / STEP_S, moved.yaw / STEP_S)
        basic = self.now, self._odometry, velocity, transforms, bumper
        if self._steps % _SENSOR_STEPS:
            return Readings(*basic)
        moment = _Moment(self._elevation, np.hstack([self._data.mocap_pos, self._data.mocap_quat]))
        colour = partial(self.camera.colour, self.pose, float(self._data.qvel[2]), moment)
        depth = partial(self.camera.depth_m, self.pose, moment)
        return Readings(
            *basic,
            self._scan() if self._laser else None,
            CameraImage(self.now, CAMERA, colour, INTRINSICS),
            CameraImage(self.now, CAMERA, depth, INTRINSICS),
        )

    def _build_model(self, plan: FloorPlan, furniture: Furniture) -> Any:
        return build_model(plan, furniture)

    def _move_joints(self) -> list[Transform]:
        """Advance the links that move, and return their transforms. A TurtleBot2 has none."""
        return []

    def _drive(self) -> int | None:
        """Move the household and the robot by one step, and return the pressed bumper, if any.

        A contact anywhere counts, but only the front has bumpers.
        """
        person = self._household.step(self.now, self.pose.xy)
        self._household.stage(self._data)
        touched = self._run_physics()
        if touched is not None and not self._household.is_to_blame(touched, self.now):
            self.collisions += self.now - self._touched_at > 1
            self._touched_at = self.now
        elif touched is not None or person is not None:
            self.bumps += self.now - self._bumped_at > 1
            self._bumped_at = self.now
        if (point := person if touched is None else touched) is None:
            return None
        x, y = point - self._data.qpos[:2]
        bearing = wrap(math.atan2(y, x) - self._data.qpos[2])
        return None if abs(bearing) > math.pi / 2 else 1 - int(np.sign(int(bearing / 0.5)))

    def _run_physics(self) -> Array | None:
        """Drive for one step. Returns the x and y at which the robot last touched something."""
        data = self._data
        touched = None
        timed_out = self.now - self._commanded_at > turtlebot.COMMAND_TIMEOUT_S
        forward, turn = Velocity() if timed_out else self._command
        for _ in range(round(STEP_S / self._model.opt.timestep)):
            data.ctrl = forward * math.cos(data.qpos[2]), forward * math.sin(data.qpos[2]), turn
            mujoco.mj_step(self._model, data)
            if data.ncon:
                touched = data.contact.pos[0, :2].copy()
        return touched

    def _drift(self, moved: Pose) -> Array:
        return np.array([0, 0, self._rng.normal(0, 0.01 * math.sqrt(abs(moved.x)))])

    def _correction(self) -> Pose:
        """The transform from `map` to `odom`: the pose, with a slowly wandering error."""
        fresh = self._rng.normal(0, _LOCALISER_NOISE) * math.sqrt(1 - _LOCALISER_MEMORY**2)
        self._error = _LOCALISER_MEMORY * self._error + fresh
        pose = self._slam.pose if self._slam else self.pose
        return Pose(*(pose + self._error)).compose(self._odometry.inverse())

    def _scan(self) -> LaserScan:
        angles = np.linspace(-math.pi, math.pi, turtlebot.LASER_BEAMS, endpoint=False)
        origin = np.array([*self.pose.xy, self.shape.laser_position[2]])
        groups = [WALLS, SEEN, UNSEEN, PEOPLE]
        yaws = self.pose.yaw + self.shape.laser_yaw + angles
        _, ranges = cast_rays(self._model, self._data, origin, yaws, groups)
        nearest, farthest = turtlebot.LASER_RANGE_M
        noisy = ranges + self._rng.normal(0, _LASER_NOISE_M, len(ranges))
        ranges = np.where((ranges < nearest) | (ranges > farthest), np.inf, noisy)
        return LaserScan(self.now, LASER, angles, ranges, nearest, farthest)
