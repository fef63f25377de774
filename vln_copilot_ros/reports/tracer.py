"""Writes a run's trace as the run goes."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vln_copilot_ros.copilot.client import TRANSLATION
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Decision, Edge, Guidance, Observation, Scores
from vln_copilot_ros.reports.trace import (
    MapUpdate,
    PanoramaRecord,
    Record,
    SeenView,
    StepRecord,
    Summary,
    Title,
)

_LIKELIEST = 5  # The choices whose probabilities are kept. That of stopping always is.


class Tracer:
    """Writes records to a new trace file. Each place, edge and panorama is written only once."""

    def __init__(self, path: Path, title: str) -> None:
        self.path = path
        self._file = path.open("wb")
        self._written: set[object] = set()
        self.write(Title(text=title))

    def close(self) -> None:
        self._file.close()

    def write(self, record: Record) -> None:
        """Append a record, and flush it so that it outlives a crash."""
        self._file.write(record.model_dump_json().encode() + b"\n")
        self._file.flush()

    def extend(self, building: str, places: Mapping[str, Position], edges: Iterable[Edge]) -> None:
        """Write those of a building's places and edges that are new to the trace."""
        new = {place: at for place, at in places.items() if self._is_new(building, place)}
        joined = [edge for edge in edges if self._is_new(building, *sorted(edge))]
        if new or joined:
            self.write(MapUpdate(building=building, places=new, edges=joined))

    def survey(self, building: str, seen: Observation) -> None:
        """Write an observation's place, waypoints and edges, where they are new."""
        places = {seen.place: seen.position} | {w.place: w.position for w in seen.waypoints}
        self.extend(building, places, ((seen.place, waypoint.place) for waypoint in seen.waypoints))

    def move(
        self, building: str, seen: Observation, decision: Decision | None, gave_up: bool = False
    ) -> StepRecord:
        """Write a step's places and panorama, and return its record for an `EpisodeRecord`.

        Args:
            building: The building's name.
            seen: The step's observation.
            decision: None if the step ended without one.
            gave_up: Whether the agent gave up there, whatever it had decided.
        """
        self.survey(building, seen)
        move: dict[str, Any] = {"action": "undecided"}
        if decision:
            passed = decision.place, *decision.route
            places = dict(zip(passed, decision.positions, strict=False))
            self.extend(building, places, pairwise(passed))
            move = {
                "action": "stops" if decision.stop else "goes",
                "route": decision.route,
                "chances": _top_probabilities(decision.scores),
                "confidence": round(decision.scores.confidence, 3),
                "confusion": round(decision.confusion, 2),
                "guidance": decision.guidance,
            }
        move |= {"action": "gives up", "route": ()} if gave_up else {}
        return StepRecord(
            place=seen.place, sight=self._write_panorama(seen), yaw=round(seen.yaw, 3), **move
        )

    def summarise(self, report: Mapping[str, Any]) -> None:
        """Write the run's `Summary`, from the content of metrics.json."""
        figures = {key: value for key, value in report.items() if isinstance(value, int | float)}
        del figures["format_version"]
        self.write(Summary(figures=figures, produced_by=report["produced_by"]))

    def _write_panorama(self, seen: Observation) -> str:
        """Write an observation's panorama if it is new, and return its key."""
        ways = {waypoint.place: waypoint.view for waypoint in seen.waypoints}
        digest = hashlib.sha256(ascii((seen.place, seen.caption, ways)).encode())
        for view in seen.views:
            digest.update(view.caption.encode() + view.thumbnail)
        if self._is_new(key := digest.hexdigest()[:16]):
            views = [
                SeenView(
                    yaw=round(view.yaw, 3),
                    elevation=round(view.elevation, 3),
                    caption=view.caption,
                    jpeg=b64encode(view.thumbnail).decode(),
                )
                for view in seen.views
            ]
            self.write(PanoramaRecord(key=key, caption=seen.caption, views=views, ways=ways))
        return key

    def _is_new(self, *key: str) -> bool:
        known = key in self._written
        self._written.add(key)
        return not known


def translation(heard: Iterable[Guidance]) -> Guidance | None:
    """The copilot's translation of the instruction, if one is among its answers."""
    return next((guidance for guidance in heard if guidance.kind == TRANSLATION), None)


def _top_probabilities(scores: Scores) -> list[tuple[str, float]]:
    """The softmax of the logits, for the likeliest choices and for stopping."""
    names = ["", *scores.places]
    logits = np.nan_to_num([scores.stop, *scores.places.values()])
    weights = np.exp(logits / 2 - logits.max() / 2) ** 2  # Halved, so that none overflows.
    order = np.argsort(-logits, kind="stable").tolist()
    shown = [i for rank, i in enumerate(order) if rank < _LIKELIEST or i == 0]
    return [(names[i], round(float(weights[i] / weights.sum()), 3)) for i in shown]
