"""The robot's whole stack on a simulator, in one process and without ROS."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Protocol, runtime_checkable

from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.core.errors import CancelledError, VlnError, WorldError
from vln_copilot_ros.core.records import Array, Decision, Observation, RobotPose, Step
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.robot._lookout import Lookout
from vln_copilot_ros.robot._spin import Spin
from vln_copilot_ros.robot._trail import Trail
from vln_copilot_ros.robot.behaviours import Behaviour, Turn, Velocity
from vln_copilot_ros.robot.driver import Driver, DriveTask, plan_behaviours, plan_move
from vln_copilot_ros.robot.place_sensor import MapReader, PlaceSensor
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings, MotionSettings
from vln_copilot_ros.robot.transforms import Transform
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder
from vln_copilot_ros.worlds.house.turtlebot import MOUNTS, Readings


class RobotSimulator(Protocol):
    """A simulated base with its sensors.

    It may also have `mounts`, the static transforms from the base to the sensors. Without them,
    they are a TurtleBot2's. A link that moves belongs in the readings' `transforms`.
    """

    @property
    def now(self) -> float:
        """The simulated time, in seconds."""

    def step(self) -> Readings:
        """Advance by a moment, and return what the robot's drivers would give."""

    def command(self, velocity: Velocity) -> None:
        """Set the base's velocity."""


@runtime_checkable
class TiltingSimulator(Protocol):
    """A simulator whose camera is on a tilting head."""

    def tilt_to(self, elevation: float) -> None:
        """Start to tilt the head to `elevation`, in radians upwards."""


class LocalRobot:
    """A `MobileWorld`, `InspectingWorld` and `WatchingWorld`: a robot's code on a simulator.

    It is also its `PlaceSensor`'s `SpinningMount`. Of the simulator it reads only the `Readings`.
    Simulated time passes while the robot waits or moves, and not while it computes.

    Args:
        simulator: The robot and its building.
        atlas: The map, in which known places are recognised.
        observe: Captions a new panorama.
        look: How panoramas are taken.
        motion: How the robot drives.
        tape: Records the sensors' readings, if given.

    Attributes:
        needs_all_views: Set it for a policy that reads image features.
    """

    def __init__(
        self,
        simulator: RobotSimulator,
        atlas: MapReader,
        observe: Callable[[Panorama], Observation],
        look: LookSettings,
        motion: MotionSettings,
        tape: SensorRecorder | None = None,
    ) -> None:
        self._recorder = tape
        self._simulator = simulator
        self._observe = observe
        self._motion = motion
        self._sensors = Sensors(motion)
        mounts: Iterable[Transform] = getattr(simulator, "mounts", MOUNTS)
        for mount in mounts:
            self._sensors.transforms.add(mount)
        self.trail = Trail(self._sensors, look.depth_topic)
        self.needs_all_views = False
        self._driver = Driver(motion, self._sensors)
        self._place_sensor = PlaceSensor(look, self._sensors, self, atlas)
        self._lookout = Lookout(look, self._sensors, self._place_sensor.glance)
        self._watched: Decision | None = None
        self._on_step: Callable[[Readings], None] = lambda readings: None
        self._endings: list[VlnError | None] = []  # How the latest task ended, once it has.

    @property
    def frame(self) -> str:
        """The frame of the observations' positions: the map's, or without a localiser `odom`."""
        return self._place_sensor.frame or self._motion.map_frame

    def look(self, step: Step) -> Observation:
        if not self._endings and self._watched:  # An error cut a watched move short.
            self._halt(None)
        self._lookout.reset()
        seen = self._place_sensor.look()
        return self._observe(seen) if isinstance(seen, Panorama) else seen

    def look_again(self, step: Step, place: str) -> Observation:
        return self._observe(self._place_sensor.look_again(place))

    def follow(self, decision: Decision) -> None:
        self._carry_out(plan_behaviours(decision, self._place_sensor.frame, self._motion))

    def watch(self, decision: Decision, step: Step) -> Observation | None:
        if decision is not self._watched:
            self._begin(plan_behaviours(decision, self._place_sensor.frame, self._motion))
            self._watched = decision
        while not self._endings:
            self.pause()
            if not self._endings and (seen := self._lookout.poll()):
                return self._observe(seen)
        self._raise_failure()
        return None

    def pose(self) -> RobotPose | None:
        return self._sensors.locate(self.frame)

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        self._carry_out(plan_move(forward_m, turn_rad, self._motion))

    def now(self) -> float:
        return self._simulator.now

    def pause(self) -> None:
        """Advance the simulator by one step. A cancelled episode halts the robot instead."""
        try:
            raise_if_cancelled()
        except CancelledError as error:
            self._halt(error)
            raise
        readings = self._simulator.step()
        sensors = self._sensors
        if self._recorder:
            self._recorder.write(readings)
        for transform in readings.transforms:
            sensors.transforms.add(transform)
        sensors.scans.extend(filter(None, [readings.scan]))
        sensors.depths.extend(filter(None, [readings.depth]))
        sensors.pictures.extend(filter(None, [readings.colour]))
        self.trail.extend()
        self._driver.set_hazard("bumper", None if readings.bumper is None else "bump", self.now())
        self._driver.tick(self.now())
        if self._driver.velocity is not None:
            self._simulator.command(self._driver.velocity)
        self._on_step(readings)

    def turn_to(self, yaw: float) -> None:
        """Turn on the spot to a yaw, in radians in the odometry's frame."""
        self._carry_out(deque([Turn(self._motion.odom_frame, yaw)]))

    def spin(self, angle_rad: float, rate_rad_s: float, watch: Callable[[], None]) -> None:
        self._carry_out(deque([Spin(angle_rad, rate_rad_s)]), watch)

    def tilt_to(self, elevation: float) -> None:
        if not isinstance(self._simulator, TiltingSimulator):
            raise WorldError("the simulated robot has no tilting head")
        self._simulator.tilt_to(elevation)

    def preview(self, pixels: Array) -> None:
        """Do nothing: in one process, no captioner can work on an image while the robot turns."""

    def _carry_out(
        self, behaviours: deque[Behaviour], watch: Callable[[], None] = lambda: None
    ) -> None:
        self._begin(behaviours)
        try:
            while not self._endings:
                self.pause()
                watch()
        finally:
            if not self._endings:
                self._halt(None)
        self._raise_failure()

    def _begin(self, behaviours: deque[Behaviour]) -> None:
        self._watched = None
        self._endings = []
        self._driver.begin(DriveTask(behaviours, self._endings.append), self.now())

    def _raise_failure(self) -> None:
        if (error := self._endings[0]) is not None:
            raise error

    def _halt(self, reason: VlnError | None) -> None:
        self._driver.halt(reason)
        self._simulator.command(Velocity())
