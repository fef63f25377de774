"""Writes floor plans and the runs on them to a trace, from which the report page is made."""

from itertools import groupby

import cv2
import numpy as np

from vln_copilot_ros.benchmarks.floors.runs import FloorRun
from vln_copilot_ros.benchmarks.scores.metrics import shown_figures
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.reports.trace import EpisodeRecord, FloorShape, MapUpdate, Point
from vln_copilot_ros.reports.tracer import Tracer, translation
from vln_copilot_ros.worlds.floors.floor import Floor

_TRACK_STEPS = 3  # The track keeps one pose in so many.


def trace_floor(tracer: Tracer, floor: Floor) -> None:
    """Writes the outline of the floor that the viewpoints see, and of the obstacles within it."""
    outlines = _outline(floor, {*floor.viewpoints})
    shapes = [
        FloorShape(kind="item" if is_hole else "floor", corners=corners)
        for is_hole, corners in sorted(outlines, key=lambda outline: outline[0])
    ]
    tracer.write(MapUpdate(building=floor.name, shapes=shapes))


def trace_run(tracer: Tracer, run: FloorRun, goals: set[str], metrics: dict[str, float]) -> None:
    """Writes a finished run, with the robot's true track, and the floor on which it should stop."""
    building = run.floor.name
    track = np.round([*run.poses[::_TRACK_STEPS], run.poses[-1]], 2)[:, :2].tolist()
    record = EpisodeRecord(
        id=run.episode.id,
        building=building,
        instruction=run.episode.instruction,
        success=bool(metrics["sr"]) if "sr" in metrics else None,
        verdict=f"on {run.floor.name}",
        status=run.outcome.status,
        reply=run.outcome.reply,
        figures=shown_figures(metrics) | {"collisions": run.collisions},
        translation=translation(run.outcome.guidance),
        path=run.outcome.path,
        moves=[tracer.move(building, seen, chosen, not chosen) for seen, chosen in run.steps],
        track=[(x, y) for (x, y), _ in groupby(track)],
        areas=[corners for is_hole, corners in _outline(run.floor, goals) if not is_hole],
    )
    tracer.write(record)


def _outline(floor: Floor, viewpoints: set[str]) -> list[tuple[bool, list[Point]]]:
    """Returns the polygons around these viewpoints' floor, each with whether it is a hole."""
    area: Array = floor.area_of(viewpoints) & ~floor.walls.solid
    contours, links = cv2.findContours(area.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outlines = []
    for number, contour in enumerate(contours):
        cells = cv2.approxPolyDP(contour, 1.5, True)[:, 0, ::-1]
        if len(cells) >= 3:
            corners = floor.walls.points(cells).round(2).tolist()
            outlines.append((bool(links[0, number, 3] >= 0), [(x, y) for x, y in corners]))
    return outlines
