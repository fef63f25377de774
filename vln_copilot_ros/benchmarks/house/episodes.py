"""One request in a simulated house, and how it is scored."""

from dataclasses import asdict, dataclass, field

import numpy as np

from vln_copilot_ros.benchmarks.house.goals import HouseGoal
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Outcome
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.simulator import STEP_S


@dataclass
class HouseStep:
    """One look, from the robot's true pose. A `recalled` one came from the map."""

    pose: Pose
    observation: Observation
    recalled: bool
    decision: Decision | None = None


@dataclass
class HouseEpisode:
    """One request, and what came of it. It has a pose for each step of the simulator."""

    label: str
    request: HouseGoal
    stops: dict[int, HouseStep] = field(default_factory=dict)
    heard: dict[int, Guidance] = field(default_factory=dict)
    poses: list[Pose] = field(default_factory=list)
    outcome: Outcome = field(default_factory=Outcome)
    failure: str = ""
    collisions: int = 0
    room: str = ""
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def ending(self) -> str:
        if self.failure:
            return f"gave up in the {self.room}: {self.failure}"
        return f"stopped in the {self.room}"

    @property
    def verdict(self) -> str:
        judgement = {1.0: ": success", 0.0: ": wrong"}.get(self.metrics.get("sr", -1), "")
        return self.ending if self.failure else self.ending + judgement


def measure_episode(trip: HouseEpisode, ground: FreeSpace) -> dict[str, float]:
    """Distances are the shortest that the robot's outline allows. Seconds are simulated."""
    points = np.array(trip.poses)[:, :2]
    from_start = ground.travel_m(points[0])
    metrics = {
        "tl": float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum()),
        "seconds": round(STEP_S * (len(points) - 1), 1),
        "shortest_to_stop": float(from_start[ground.nearest(points[-1])]),
    }
    goal = np.array([trip.request.is_met(x, y) for x, y in ground.points.tolist()])
    if np.isfinite(from_start[goal]).any():
        there, shortest = trip.request.is_met(*points[-1].tolist()), float(from_start[goal].min())
        success = float(there and not trip.failure)
        metrics |= {
            "shortest_to_goal": shortest,
            "sr": success,
            "osr": float(any(trip.request.is_met(x, y) for x, y in points.tolist())),
            "spl": success * (shortest / metrics["tl"] if metrics["tl"] > shortest else 1),
            "ne": 0.0 if there else float(ground.travel_m(points[-1])[goal].min()),
        }
    return {key: value for key, value in metrics.items() if np.isfinite(value)}


def episode_row(trip: HouseEpisode) -> dict[str, object]:
    return {
        "instruction": trip.request.instruction,
        "failure": trip.failure or None,
        "confidence": trip.outcome.confidence,
        "object": trip.outcome.box,
        "guidance": [*map(asdict, trip.outcome.guidance)],
        "room": trip.room,
        "collisions": trip.collisions,
        **trip.metrics,
        "goals": trip.request.goals,
        "poses": np.round(trip.poses, 3).tolist(),
    }
