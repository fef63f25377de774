"""What the robot is doing now, as its events have told it.

The robot's thread only stores references here. The server's thread turns them into JSON, once for
all pages, so no browser can hold the robot up.
"""

import math
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from vln_copilot_ros import events
from vln_copilot_ros.core.records import (
    Array,
    Decision,
    Guidance,
    Observation,
    RobotPose,
    Sighting,
    Step,
)
from vln_copilot_ros.language._describing import describe_intent
from vln_copilot_ros.reports.tracer import _top_probabilities

Json = dict[str, Any]

_MAX_EXCHANGES = 20
_MAX_STEPS = 200  # That are kept of one exchange, for its report.
_SILENT_S = 4.0  # Nodes report once a second.
_PARTS = {
    "policy": "Deciding",
    "motion": "Driving",
    "panorama": "Camera",
    "captioner": "Describing pictures",
    "topo_map": "Map",
    "copilot": "Copilot",
    "watchdog": "Safety stop",
    "recorder": "Recording",
    "house_sim": "Simulated house",
}


@dataclass
class Exchange:
    """One instruction, and all that has come of it. `status` is empty while it runs."""

    instruction: str = ""
    understood: str = ""
    guidance: dict[int, Guidance] = field(default_factory=dict)
    seen: dict[int, Observation] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict)
    status: str = ""
    reply: str = ""
    sightings: Sequence[Sighting] = ()


class Board:
    """An agent's listener. Over ROS, the `console` node calls the same methods.

    Attributes:
        versions: How often "talk", "drive", "map" and "camera" have changed.
        pose: The robot's latest.
        picture: Decodes the camera's latest image to RGB.
    """

    def __init__(self) -> None:
        self.versions = Counter[str]()
        self.pose: RobotPose | None = None
        self.picture: Callable[[], Array] | None = None
        self._lock = Lock()
        self._exchanges: dict[str, Exchange] = {}
        self._decision: Decision | None = None
        self._caption = ""
        self._health: dict[str, tuple[float, int, str]] = {}
        self._battery = ""

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.EpisodeStarted):
            understood = describe_intent(event.intent)
            self.update(event.episode, instruction=event.instruction, understood=understood)
        elif isinstance(event, events.Observed):
            self._observe(event.step, event.observation)
        elif isinstance(event, events.Guided):
            self.update(event.step.episode).guidance[event.step.number] = event.guidance
            self.versions["talk"] += 1
        elif isinstance(event, events.Decided):
            self._decide(event.decision)
        elif isinstance(event, events.EpisodeEnded):
            ending = event.outcome
            self.update(
                event.episode, status=ending.status, reply=ending.reply, sightings=ending.sightings
            )

    def update(self, episode: str, **fields: object) -> Exchange:
        """Sets some fields of an episode's exchange, which is begun if it is new."""
        with self._lock:
            exchange = self._exchanges.setdefault(episode, Exchange())
            if len(self._exchanges) > _MAX_EXCHANGES:
                del self._exchanges[next(iter(self._exchanges))]
            vars(exchange).update(fields)
        if fields:
            self.versions.update(["talk", "drive", "map"])
        return exchange

    def move(self, pose: RobotPose | None) -> None:
        if pose != self.pose:
            self.pose = pose
            self.versions["drive"] += 1

    def show(self, picture: Callable[[], Array]) -> None:
        self.picture = picture
        self.versions["camera"] += 1

    def report(
        self, node: str, level: int, message: str, battery: str = "", lasting: bool = False
    ) -> None:
        """Takes in a node's diagnostics. `level` is 0 if all is well, 1 for a warning, else 2.

        Unless the report is `lasting`, as within one process, it must be repeated each second.
        """
        if node in _PARTS:
            self._health[node] = math.inf if lasting else time.monotonic(), min(level, 2), message
            self._battery = battery or self._battery

    def erase(self, place: str) -> None:
        """Drops the pictures of a place that the map has forgotten."""
        for _, exchange in self._list():
            exchange.seen = {n: seen for n, seen in exchange.seen.items() if seen.place != place}
            exchange.sightings = [seen for seen in exchange.sightings if seen.place != place]
        self.versions["talk"] += 1

    def exchange(self, episode: str) -> Exchange:
        return self._exchanges.get(episode) or Exchange()

    @property
    def is_busy(self) -> bool:
        return any(not exchange.status for _, exchange in self._list()[-1:])

    def talk(self) -> list[Json]:
        return [
            {
                "id": episode,
                "instruction": exchange.instruction,
                "understood": exchange.understood,
                "copilot": [
                    said.text or f"gave no answer: {said.failure}"
                    for said in exchange.guidance.copy().values()
                    if said.text or said.failure
                ],
                "status": exchange.status,
                "reply": exchange.reply,
                "sightings": [*map(sighting_json, exchange.sightings)],
            }
            for episode, exchange in self._list()
        ]

    def drive(self) -> Json:
        pose, is_busy = self.pose, self.is_busy
        decision = self._decision
        if not (is_busy and decision and not self.exchange(decision.step.episode).status):
            decision = None
        return {
            "busy": is_busy,
            "pose": pose and [*(round(x, 2) for x in pose.position), round(pose.yaw, 2)],
            "route": decision.positions[1:] if decision else (),
            "chances": dict(_top_probabilities(decision.scores)) if decision else {},
            "object": decision and decision.object_position,
            "caption": self._caption,
        }

    def health(self) -> Json:
        reports = self._health.copy()
        parts = []
        for node in (node for node in _PARTS if node in reports):
            heard_at, level, message = reports[node]
            if time.monotonic() - heard_at > _SILENT_S:
                level, message = 2, "has stopped answering"
            parts.append(
                {"name": _PARTS[node], "level": level, "text": message if level else "fine"}
            )
        return {"parts": parts, "battery": self._battery}

    def _list(self) -> list[tuple[str, Exchange]]:
        with self._lock:
            return [item for item in self._exchanges.items() if item[1].instruction]

    def _observe(self, step: Step, observation: Observation) -> None:
        if step.number <= _MAX_STEPS:
            light = replace(observation, embeddings=None, features=None)
            self.update(step.episode).seen[step.number] = light
        latest = observation.views[-1]
        self._caption = latest.caption if latest.taken_at else observation.caption or latest.caption
        self.versions.update(["drive", "map"])

    def _decide(self, decision: Decision) -> None:
        if decision.step.number <= _MAX_STEPS:
            self.update(decision.step.episode).decisions[decision.step.number] = decision
        self._decision = decision
        self.versions.update(["drive", "map"])


def sighting_json(sighting: Sighting) -> Json:
    return {
        "place": sighting.place,
        "room": sighting.room,
        "caption": sighting.caption,
        "time": sighting.taken_at,
        "jpeg": b64encode(sighting.thumbnail).decode(),
        "object": sighting.object_position,
    }
