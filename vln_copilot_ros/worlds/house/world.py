"""The simulated house as a World, in one call."""

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.records import Decision, Observation, RobotPose, Step
from vln_copilot_ros.core.settings import CaptionSettings, HouseSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.perception.captioners.base import Captioner
from vln_copilot_ros.profiles.layers import house_parameters
from vln_copilot_ros.profiles.parameters import (
    MotionParameters,
    PanoramaParameters,
    check_parameters,
)

_OPTIONS = ("robot", "sensors", "layout", "doors", "people", "day", "localisation")


class SimulatedHouse:
    """A robot in a furnished house, with the real robot's capture, captioner and driver.

    It needs the `demo` extra and no ROS. The first use downloads the furniture and the captioner.
    Use it in a `with` block, on the thread that made it, which owns its OpenGL context.

    Args:
        map: The agent's map, `agent.map`. The robot recognises known places by it, and takes no
            new panorama there. A map file belongs to one house.
        seed: Chooses the floor plan and the furniture.
        start: Chooses where the robot starts. 0 is in the hallway.
        captioner: "siglip", "blip", "vlm" or a `Captioner` of your own. "auto" is BLIP on a GPU,
            and else SigLIP.
        **options: `robot`, `sensors`, `layout`, `doors`, `people`, `day` and `localisation`, as
            for `vln-copilot demo`.

    Raises:
        InputError: An argument is out of range.
        MissingDependencyError: The extra, EGL or a model is absent.
    """

    def __init__(
        self,
        map: LocalMemory,
        seed: int = 1,
        start: int = 0,
        captioner: str | Captioner = "auto",
        **options: object,
    ) -> None:
        if unknown := options.keys() - _OPTIONS:
            raise InputError(f"unknown option {min(unknown)!r}; they are {', '.join(_OPTIONS)}")
        house = validate({"house": seed, "start": start, **options}, HouseSettings, "")
        own = None if isinstance(captioner, str) else captioner
        if own is not None and not hasattr(own, "caption"):
            raise InputError(f"captioner must be a name or a Captioner, got {own!r}")
        captions = validate({"captioner": captioner} if own is None else {}, CaptionSettings, "")
        require_extra("demo", "the simulated house")
        from vln_copilot_ros.perception.observer import Observer
        from vln_copilot_ros.worlds.house._setting_up import draw_house, start_simulator
        from vln_copilot_ros.worlds.house.furniture import Furniture
        from vln_copilot_ros.worlds.house.library import furniture_folder
        from vln_copilot_ros.worlds.house.local_robot import LocalRobot

        parameters = house_parameters(house.sensors, robot=house.robot)
        look = check_parameters(parameters["panorama"], PanoramaParameters)
        motion = check_parameters(parameters["motion"], MotionParameters)
        observer = Observer(captions, own)
        furniture = Furniture(furniture_folder())
        self._plan = draw_house(house, furniture)
        self._simulator, _ = start_simulator(house, self._plan, furniture)
        self._robot = LocalRobot(self._simulator, map, observer.observe, look, motion)

    @property
    def room(self) -> str:
        """The kind of room that the robot is truly in. This is ground truth, for you alone."""
        return self._plan.room_at(*self._simulator.pose.xy).kind

    @property
    def seconds(self) -> float:
        """The simulated time so far. It stands still while the agent computes."""
        return self._simulator.now

    @property
    def collisions(self) -> int:
        """How often the robot has driven into something."""
        return self._simulator.collisions

    def look(self, step: Step) -> Observation:
        """Turn to what is unseen and caption the views, or recall a place that the map knows."""
        return self._robot.look(step)

    def look_again(self, step: Step, place: str) -> Observation:
        """Take one picture straight ahead, and add it to a mapped place's observation."""
        return self._robot.look_again(step, place)

    def follow(self, decision: Decision) -> None:
        """Drive the decision's route, and on to its object if it has one."""
        self._robot.follow(decision)

    def watch(self, decision: Decision, step: Step) -> Observation | None:
        """Drive the decision's route until it ends, or until a view ahead is worth keeping."""
        return self._robot.watch(decision, step)

    def pose(self) -> RobotPose | None:
        """Where the robot's localiser puts it. None before its first look or move."""
        return self._robot.pose()

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        """Turn on the spot, then drive straight. Short of an obstacle, raise a BlockedError."""
        self._robot.move(step, forward_m, turn_rad)

    def close(self) -> None:
        """Free the renderer."""
        self._simulator.camera.close()

    def __enter__(self) -> "SimulatedHouse":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
