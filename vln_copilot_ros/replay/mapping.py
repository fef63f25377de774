"""Places along a drive. Two are joined only if the robot drove from one to the other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import Position, direction, wrap
from vln_copilot_ros.core.limits import MAX_PLACES, MAX_WAYPOINTS
from vln_copilot_ros.core.records import Array, Waypoint
from vln_copilot_ros.perception.images import decompress_colour, jpeg, shrink
from vln_copilot_ros.perception.panorama import (
    HEADINGS,
    SPACING_RAD,
    VIEW_WIDTH_PX,
    Panorama,
    Shot,
    shot_towards,
)
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.perception.ranging.sweeps import BEARINGS, bearing_bins
from vln_copilot_ros.replay.drive import ObstaclePoints, PosedImage
from vln_copilot_ros.robot.place_sensor import place_id
from vln_copilot_ros.robot.transforms import Pose

_UNDERFOOT_M = 0.4
_JUMP_M = 2.0  # Between two pictures. Nothing is known of such a move.
_TURN_VIEWS = 6  # A robot that looks round this far marks a place of its own.
_LEAST_GAIN = 0.05


@dataclass(eq=False)
class _Place:
    """`views` holds, by heading, a cost and a Shot's angles. The pictures are on disk."""

    number: int
    pose: Pose
    views: dict[int, tuple[float, float, float, float]] = field(default_factory=dict)
    ranges: Array = field(default_factory=lambda: np.zeros(BEARINGS))
    neighbours: dict["_Place", None] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return place_id(self.pose.x, self.pose.y)

    @property
    def position(self) -> Position:
        return self.pose.x, self.pose.y, 0.0

    def distance(self, point: Array) -> float:
        return math.dist(self.pose[:2], point)

    def sees(self, point: Array) -> bool:
        """Nearness alone would join the two sides of a wall."""
        bearings = (bearing_bins(point - self.pose.xy) + np.arange(-3, 4)) % BEARINGS
        return self.distance(point) < max(self.ranges[bearings].min(), _UNDERFOOT_M)


class Mapper:
    """Memory grows with the places, and not with the length of the drive."""

    def __init__(self, spacing_m: float, scratch: Path) -> None:
        self._spacing_m, self._scratch = spacing_m, scratch
        self._places: list[_Place] = []
        self._points: Array = np.empty((0, 2))
        self._here: _Place | None = None
        self._last: tuple[float, Array] | None = None
        self._pending: dict[int, PosedImage] = {}
        self.jumps = 0

    def __len__(self) -> int:
        return len(self._places)

    def measure(self, echoes: ObstaclePoints) -> None:
        if (here := self._here) and here.distance(echoes.origin) < _UNDERFOOT_M:
            new = RangeProfile.of(here.pose.xy, echoes.hits).ranges
            here.ranges = np.where(here.ranges > 0, here.ranges, new)

    def see(self, glimpse: PosedImage) -> None:
        point = glimpse.pose.xy
        if self._last and (
            glimpse.stamp < self._last[0] or math.dist(point, self._last[1]) > _JUMP_M
        ):
            self._here, self._pending, self.jumps = None, {}, self.jumps + 1
        self._last = glimpse.stamp, point
        near = self._nearest(point)
        if near and near is not self._here and near.distance(point) <= self._spacing_m / 2:
            self._enter(near)
        if near and near.distance(point) <= _UNDERFOOT_M:
            self._pending = {}
            return self._keep(near, glimpse)
        self._pending[_heading(glimpse)] = glimpse
        if near is None or len(self._pending) >= _TURN_VIEWS:
            self._enter(self._new_place(glimpse))

    def panoramas(self) -> Iterator[Panorama]:
        """The place where the drive ended comes last."""
        for place in sorted(self._places, key=lambda place: place is self._here):
            shots = tuple(
                Shot(*view[1:], decompress_colour(self._file(place, heading).read_bytes()))
                for heading, view in sorted(place.views.items())
            )
            waypoints = tuple(
                Waypoint(to.id, to.position, shot_towards(shots, _bearing(place, to)))
                for to in list(place.neighbours)[:MAX_WAYPOINTS]
            )
            ranges = tuple(place.ranges.tolist())
            yield Panorama(place.id, place.position, place.pose.yaw, shots, waypoints, ranges)

    def _nearest(self, point: Array) -> _Place | None:
        distances = np.linalg.norm(self._points - point, axis=1)
        near = (self._places[i] for i in distances.argsort()[:8] if distances[i] < self._spacing_m)
        return next((place for place in near if place is self._here or place.sees(point)), None)

    def _new_place(self, glimpse: PosedImage) -> _Place:
        if len(self._places) == MAX_PLACES:
            raise MapError(f"the drive has over {MAX_PLACES:,} places; give a larger --spacing-m")
        place = _Place(len(self._places), glimpse.pose)
        self._keep(place, glimpse)
        self._places.append(place)
        self._points = np.vstack([self._points, glimpse.pose.xy])
        return place

    def _enter(self, place: _Place) -> None:
        if (left := self._here) and left is not place:
            left.neighbours[place] = place.neighbours[left] = None
        pending, self._here, self._pending = self._pending, place, {}
        for glimpse in pending.values():
            if place.distance(glimpse.pose.xy) <= 2 * _UNDERFOOT_M:
                self._keep(place, glimpse)

    def _keep(self, place: _Place, glimpse: PosedImage) -> None:
        """For each heading, the picture taken nearest to the place and to that heading."""
        heading = _heading(glimpse)
        cost = place.distance(glimpse.pose.xy) + abs(wrap(glimpse.yaw - heading * SPACING_RAD))
        if cost < place.views.get(heading, (math.inf,))[0] - _LEAST_GAIN:
            self._file(place, heading).write_bytes(jpeg(shrink(glimpse.pixels(), VIEW_WIDTH_PX)))
            place.views[heading] = cost, glimpse.yaw, glimpse.elevation, glimpse.field_rad

    def _file(self, place: _Place, heading: int) -> Path:
        return self._scratch / f"{place.number}-{heading}.jpg"


def _heading(glimpse: PosedImage) -> int:
    return round(glimpse.yaw / SPACING_RAD) % HEADINGS


def _bearing(source: _Place, target: _Place) -> float:
    return direction(source.position, target.position)[0]
