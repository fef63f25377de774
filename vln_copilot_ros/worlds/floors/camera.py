"""A camera with no renderer: each picture stands for a stored view of the nearest viewpoint.

A picture is a pattern that spells the pose from which it was taken. The robot turns, waits and
chooses among such pictures as among real ones. `StoredViews` then takes the captioner's place.
"""

import math
import time
import zlib
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.geometry import HEADINGS, direction, wrap
from vln_copilot_ros.core.records import Array, Observation, View, ViewGeometry
from vln_copilot_ros.perception._close_views import add_close_view
from vln_copilot_ros.perception.images import Intrinsics
from vln_copilot_ros.perception.panorama import CUT_FIELD_RAD, SPACING_RAD, Panorama
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.floor import Floor
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_WIDTH, _HEIGHT = 64, 48
_BLOCK = 8
_FOCAL = 0.5 / math.tan(math.radians(30))  # A TurtleBot2's camera sees 60 degrees.
LENS = Intrinsics(_FOCAL, _FOCAL * _WIDTH / _HEIGHT, 0.5, 0.5)
_SHOWN_RAD = 0.75 * SPACING_RAD  # A picture shows the stored views that are centred this near.
_TRIPOD_M = 1.5  # The usual height of the camera that took the stored views.
_BLANK = "a blank wall"  # The caption where no viewpoint is in sight.


def draw_pose(pose: Pose) -> Array:
    """Returns an RGB picture of coloured blocks, whose first pixels spell the pose."""
    spelt = np.array(pose, np.float64).view(np.uint8)
    rng = np.random.default_rng(zlib.crc32(spelt.tobytes()))
    blocks = rng.integers(40, 220, (_HEIGHT // _BLOCK, _WIDTH // _BLOCK, 3), np.uint8)
    pixels = blocks.repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)
    pixels.flat[: len(spelt)] = spelt
    return pixels


def read_pose(pixels: Array) -> Pose:
    """Returns the pose that `draw_pose` spelt."""
    return Pose(*np.frombuffer(pixels.tobytes(), np.float64, 3).tolist())


class _Source(NamedTuple):
    """A stored view, as its viewpoint and its index there, and where the robot truly stood."""

    viewpoint: str
    view: int
    pose: Pose


class StoredViews:
    """Turns the robot's panoramas into observations, from those of a floor's viewpoints.

    A picture shows the stored views in its direction, at every elevation that `scenery` has.

    Attributes:
        viewpoints: For each place that the robot has looked from, the viewpoint that it saw.
    """

    def __init__(self, floor: Floor, scenery: ScanObservations) -> None:
        self.viewpoints: dict[str, str] = {}
        self._floor = floor
        any_place = next(iter(scenery.values()))
        self._scenery = scenery | {"": _blank(any_place)}
        self._rows = len(any_place.views) // HEADINGS

    def observe(self, panorama: Panorama) -> Observation:
        """Returns what the robot's captioner would, for pictures from `draw_pose`."""
        poses = [read_pose(shot.pixels) for shot in panorama.shots]
        sources = self._find_sources(poses)
        if panorama.earlier:
            level = [s for s in sources if s.view // HEADINGS == self._rows // 2]
            close = min(level, key=lambda s: _angle(s.view, poses[0].yaw))
            return add_close_view(panorama.earlier, self._assemble(panorama, [close]))
        self.viewpoints[panorama.place] = _commonest(sources)
        return self._assemble(panorama, sources)

    def _find_sources(self, poses: list[Pose]) -> list[_Source]:
        """Returns the views that pictures from these poses show, in a stored panorama's order."""
        headings = {}
        for heading in range(HEADINGS):
            pose = min(poses, key=lambda pose: _angle(heading, pose.yaw))
            if _angle(heading, pose.yaw) <= _SHOWN_RAD:
                headings[heading] = self._floor.viewpoint_at(pose.x, pose.y), pose
        return [
            _Source(viewpoint, row * HEADINGS + heading, pose)
            for row in range(self._rows)
            for heading, (viewpoint, pose) in headings.items()
        ]

    def _assemble(self, panorama: Panorama, sources: list[_Source]) -> Observation:
        main = self._scenery[_commonest(sources)]
        stored = [(self._scenery[source.viewpoint], source.view) for source in sources]
        views = tuple(_view_from(panorama, seen, view) for seen, view in stored)
        features, embeddings = main.features, main.embeddings
        if features:
            rows = [seen.features.views[view] for seen, view in stored if seen.features]
            features = replace(features, views=np.array(rows))
        if embeddings:
            rows = [seen.embeddings.vectors[view] for seen, view in stored if seen.embeddings]
            embeddings = replace(embeddings, vectors=np.array(rows))
        waypoints = tuple(
            replace(way, view=_view_towards(views, direction(panorama.position, way.position)[0]))
            for way in panorama.waypoints
        )
        return replace(
            main,
            place=panorama.place,
            position=panorama.position,
            yaw=panorama.yaw,
            views=views,
            waypoints=waypoints,
            features=features,
            embeddings=embeddings,
            ranges=panorama.ranges,
            taken_at=time.time(),
            warning=panorama.warning,
            in_reach=panorama.in_reach,
        )


def _view_from(panorama: Panorama, seen: Observation, view: int) -> View:
    """Returns a stored view. A picture tells where it was taken, so that objects can be located."""
    if not (seen.embeddings and seen.place):
        return seen.views[view]
    x, y = np.subtract(seen.position, panorama.position)[:2].tolist()
    geometry = ViewGeometry((x, y, _TRIPOD_M), CUT_FIELD_RAD, 2 * SPACING_RAD)
    return replace(seen.views[view], geometry=geometry)


def _blank(like: Observation) -> Observation:
    """Returns an observation of the same form that shows nothing."""
    views = tuple(View(view.yaw, view.elevation, _BLANK) for view in like.views)
    features = like.features and replace(
        like.features, views=np.zeros_like(like.features.views), boxes=like.features.boxes[:0]
    )
    embeddings = like.embeddings and replace(
        like.embeddings, vectors=np.zeros_like(like.embeddings.vectors)
    )
    return Observation("", like.position, 0, 0, views, (), features=features, embeddings=embeddings)


def _commonest(sources: list[_Source]) -> str:
    return Counter(source.viewpoint for source in sources).most_common(1)[0][0]


def _angle(view: int, yaw: float) -> float:
    return abs(wrap(VIEW_DIRECTIONS[view][0] - yaw))


def _view_towards(views: tuple[View, ...], yaw: float) -> int:
    return int(np.argmin([abs(wrap(view.yaw - yaw)) + 9 * abs(view.elevation) for view in views]))
