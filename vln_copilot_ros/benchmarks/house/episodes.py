"""The record of one episode in the simulated house, and its metrics."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from vln_copilot_ros.benchmarks.house._shortest_drive import USUAL_LIMITS, drive_s
from vln_copilot_ros.benchmarks.house.goals import HouseGoal
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Outcome
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.simulator import STEP_S


@dataclass
class HouseStep:
    """One step of an episode in the house.

    Attributes:
        pose: The robot's true pose, in the house's frame.
        observation: What the agent observed.
        recalled: Whether the observation came from the map, and not from a new panorama.
        decision: What the agent then decided. None if it gave up there.
    """

    pose: Pose
    observation: Observation
    recalled: bool
    decision: Decision | None = None


@dataclass
class HouseEpisode:
    """One instruction in the house, and what came of it.

    Attributes:
        label: Its name in the map and the report.
        request: The instruction and its goal regions.
        stops: The steps, by their numbers.
        heard: The copilot's answers, by step number.
        poses: The robot's true pose at each tick of the simulator, in the house's frame.
        outcome: The agent's own account.
        failure: The message of the error that ended it, or an empty string.
        collisions: The number of collisions that the robot caused during it.
        room: The kind of room in which the robot ended.
        metrics: See `measure_episode`.
        is_own: Whether the instruction is a person's own, and not a drawn one.
        thing: For a request for one particular thing, what the robot faces and how far off it was.
        bumps: How often a person walked into the robot.
        is_shut_off: Whether shut doors barred every way to the goal, when the instruction came.
    """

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
    is_own: bool = False
    thing: dict[str, Any] = field(default_factory=dict)
    bumps: int = 0
    is_shut_off: bool = False

    @property
    def counts_as_stop(self) -> bool:
        """Whether the robot chose to stop where it did, which is a success if the goal is there.

        For a person it must also say that it has arrived. For a drawn instruction its best guess
        counts too, as on the benchmarks.
        """
        statuses = ("arrived",) if self.is_own else ("arrived", "not_found")
        return self.outcome.status in statuses and not self.failure

    @property
    def ending(self) -> str:
        """A phrase that says where the robot stopped, or where and why it gave up."""
        if self.outcome.status == "stopped":
            return f"was stopped in the {self.room}"
        if self.outcome.status in ("answered", "asked", "declined"):
            return f"is in the {self.room}"
        if self.failure:
            return f"gave up in the {self.room}: {self.failure}"
        return f"stopped in the {self.room}"

    @property
    def verdict(self) -> str:
        """The `ending`, and whether the stop was right, if that can be judged."""
        if self.is_shut_off:
            return f"{self.ending} (a shut door barred the goal)"
        if self.thing:
            faced = f", facing the {' and the '.join(self.thing['faced'])}"
            judgement = ": success" if self.thing["right"] else ": wrong"
            return self.ending + (faced if self.thing["faced"] else "") + judgement
        judgement = {1.0: ": success", 0.0: ": wrong"}.get(self.metrics.get("sr", -1), "")
        return self.ending + judgement if self.counts_as_stop else self.ending


def measure_episode(
    trip: HouseEpisode, ground: FreeSpace, limits: Velocity = USUAL_LIMITS
) -> dict[str, float]:
    """Compute an episode's metrics from the robot's true poses.

    Returns:
        `tl` (metres driven), `seconds` (simulated) and `shortest_to_stop` (metres). If a goal can
        be reached, also `shortest_to_goal` and `ne` (metres), and `sr`, `osr` and `spl` (0 to 1).
        Shortest distances allow for the robot's footprint. An infinite one is left out.
        `drive_to_stop_s` and `drive_to_goal_s` are the seconds of those paths at the `limits`.
    """
    points = np.array(trip.poses)[:, :2]
    from_start = ground.travel_m(points[0])
    metrics = {
        "tl": float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum()),
        "seconds": round(STEP_S * (len(points) - 1), 1),
        "shortest_to_stop": float(from_start[ground.nearest(points[-1])]),
    }
    if np.isfinite(metrics["shortest_to_stop"]):
        path = ground.path(points[0], ground.nearest(points[-1]))
        metrics["drive_to_stop_s"] = drive_s(path, trip.poses[0].yaw, limits)
    goal = np.array([trip.request.is_met(x, y) for x, y in ground.points.tolist()])
    if np.isfinite(from_start[goal]).any():
        at_goal = trip.request.is_met(*points[-1].tolist())
        shortest = float(from_start[goal].min())
        path = ground.path(points[0], int(np.where(goal, from_start, np.inf).argmin()))
        success = float(at_goal and trip.counts_as_stop)
        metrics |= {
            "shortest_to_goal": shortest,
            "drive_to_goal_s": drive_s(path, trip.poses[0].yaw, limits),
            "sr": success,
            "osr": float(any(trip.request.is_met(x, y) for x, y in points.tolist())),
            "spl": success * (shortest / metrics["tl"] if metrics["tl"] > shortest else 1),
            "ne": 0.0 if at_goal else float(ground.travel_m(points[-1])[goal].min()),
        }
    return {key: value for key, value in metrics.items() if np.isfinite(value)}


def episode_row(trip: HouseEpisode) -> dict[str, object]:
    """An episode's entry in episodes.json."""
    return {
        "instruction": trip.request.instruction,
        "status": trip.outcome.status,
        "reply": trip.outcome.reply,
        "failure": trip.failure or None,
        "confidence": trip.outcome.confidence,
        "object": trip.outcome.box,
        "guidance": [*map(asdict, trip.outcome.guidance)],
        "room": trip.room,
        "collisions": trip.collisions,
        "bumps": trip.bumps,
        "shut_off": trip.is_shut_off,
        **trip.metrics,
        **({"thing": trip.thing} if trip.thing else {}),
        "goals": trip.request.goals,
        "poses": np.round(trip.poses, 3).tolist(),
    }
