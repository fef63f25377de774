"""Writes the episodes of a simulated house to a trace, from which the report page is made."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from vln_copilot_ros.benchmarks.house.episodes import HouseEpisode
from vln_copilot_ros.benchmarks.scores.metrics import shown_figures
from vln_copilot_ros.reports.trace import EpisodeRecord, FloorShape, MapUpdate, Note, Point
from vln_copilot_ros.reports.tracer import Tracer, translation
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle


class HouseTrace:
    """Writes the floor plan, and then each episode with the robot's true motion.

    `map_from_house` takes both into the frame of the robot's map.
    """

    def __init__(
        self, tracer: Tracer, plan: FloorPlan, furniture: Furniture, map_from_house: Pose
    ) -> None:
        self._tracer = tracer
        self._map_from_house = map_from_house
        self._building = f"house {plan.seed}"
        items = [item for room in plan.rooms for item in room.items]
        shapes = [self._shape_in_map("floor", room.area, room.kind) for room in plan.rooms]
        shapes += [self._shape_in_map("item", item.area) for item in items]
        shapes += [
            self._shape_in_map("wall", wall) for room in plan.rooms for wall in plan.walls(room)
        ]
        tracer.write(MapUpdate(building=self._building, shapes=shapes))
        creators = ", ".join(sorted({furniture.creator(item.model) for item in items}))
        note = (
            "The robot never sees the floor plan. Captions and guidance are models'. The furniture "
            f"is from Sweet Home 3D's free libraries, under CC0 and CC-BY, by {creators}."
        )
        tracer.write(Note(text=note))

    def add(self, trip: HouseEpisode) -> None:
        """Write a finished episode."""
        moves = [
            self._tracer.move(
                self._building, step.observation, step.decision, gave_up=not step.decision
            )
            for step in trip.stops.values()
        ]
        record = EpisodeRecord(
            id=trip.label,
            building=self._building,
            instruction=trip.request.instruction,
            success=bool(trip.metrics["sr"]) if "sr" in trip.metrics else None,
            verdict=trip.ending,
            status=trip.outcome.status,
            reply=trip.outcome.reply,
            figures=shown_figures(trip.metrics) | {"collisions": trip.collisions},
            translation=translation(trip.outcome.guidance),
            path=trip.outcome.path,
            moves=moves,
            track=self._points_in_map([pose[:2] for pose in trip.poses]),
            areas=[self._points_in_map(goal) for goal in trip.request.goals],
        )
        self._tracer.write(record)

    def _shape_in_map(self, kind: str, area: Rectangle, label: str = "") -> FloorShape:
        corners = self._map_from_house.apply(np.array(area.corners)).round(2).tolist()
        return FloorShape.model_validate({"kind": kind, "corners": corners, "label": label})

    def _points_in_map(self, points: Sequence[Point]) -> list[Point]:
        moved = self._map_from_house.apply(np.array(points)).round(2).tolist()
        return [(x, y) for (x, y), _ in groupby(moved)]
