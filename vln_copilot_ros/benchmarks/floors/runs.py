"""Puts the robot down on a floor, gives it an instruction, and records what truly happens."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.evaluation import EvaluatedAgent, LocalAgent
from vln_copilot_ros.core.errors import InputError, MapError, WorldError
from vln_copilot_ros.core.geometry import yaw_from_heading
from vln_copilot_ros.core.records import Decision, Observation, Outcome
from vln_copilot_ros.events import Decided, Event, Observed
from vln_copilot_ros.robot.settings import LookSettings, MotionSettings
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.camera import StoredViews
from vln_copilot_ros.worlds.floors.floor import Floor
from vln_copilot_ros.worlds.floors.simulator import FloorSimulator
from vln_copilot_ros.worlds.house.local_robot import LocalRobot
from vln_copilot_ros.worlds.matterport.observations import ScanObservations


@dataclass
class FloorRun:
    """One instruction on a floor, and what came of it.

    Attributes:
        steps: Each observation, with the decision that followed it, if any.
        poses: The robot's true pose at each tick of the simulator.
        outcome: The agent's own account.
        collisions: The number of contacts with a wall.
        seen: The viewpoint that was seen from each place at which a panorama was taken.
    """

    episode: Episode
    floor: Floor
    steps: list[tuple[Observation, Decision | None]] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)
    outcome: Outcome = field(default_factory=Outcome)
    collisions: int = 0
    seen: dict[str, str] = field(default_factory=dict)


def exploration(name: str, scan: str, start: str, heading: float = 0.0) -> Episode:
    """Returns an episode that asks the robot to explore."""
    return Episode(name, scan, "explore", heading, (start,), goals=None)


class FloorRunner:
    """Runs an agent's episodes on a TurtleBot2 that has a laser and no depth camera.

    Each episode boots the robot anew, with its localiser set. Its noise depends only on `seed` and
    on the episode's id.
    """

    def __init__(self, agent: EvaluatedAgent, seed: int) -> None:
        if not isinstance(agent, LocalAgent):
            raise InputError("floor plans are driven in one process, and not over ROS")
        self.agent = agent
        self._seed = seed
        self._steps: list[tuple[Observation, Decision | None]] = []
        self._motion = MotionSettings(depth_topic="")
        self._look = LookSettings(
            depth_topic="", trust_start=True, panorama="full" if agent.policy.view_width else "auto"
        )
        agent.subscribe(self._note)

    def run(self, episode: Episode, floor: Floor, scenery: ScanObservations) -> FloorRun:
        """Drives an episode that starts where the robot fits. A fault of the robot's ends it."""
        spot = floor.standing_spot(episode.path[0])
        assert spot is not None
        start = Pose(float(spot[0]), float(spot[1]), yaw_from_heading(episode.heading))
        rng = np.random.default_rng([self._seed, zlib.crc32(episode.id.encode())])
        simulator = FloorSimulator(floor.walls, start, rng)
        views = StoredViews(floor, scenery)
        robot = LocalRobot(simulator, self.agent.map, views.observe, self._look, self._motion)
        robot.pause()  # Each of the sensors gives its first reading.
        self._steps = []
        try:
            outcome = self.agent.navigate(episode.instruction, robot, episode.id)
        except (WorldError, MapError):
            outcome = self.agent.outcome
        return FloorRun(
            episode=episode,
            floor=floor,
            steps=self._steps,
            poses=simulator.trace,
            outcome=outcome,
            collisions=simulator.collisions,
            seen=views.viewpoints,
        )

    def _note(self, event: Event) -> None:
        if isinstance(event, Observed):
            self._steps.append((event.observation, None))
        elif isinstance(event, Decided):
            self._steps[-1] = self._steps[-1][0], event.decision
