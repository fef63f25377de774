"""Builds places and panoramas from the images of a moving robot.

Two places are joined only if the robot drove from one to the other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import HEADINGS, Position, direction, wrap
from vln_copilot_ros.core.limits import MAX_PLACES, MAX_WAYPOINTS
from vln_copilot_ros.core.records import Array, ViewGeometry, Waypoint
from vln_copilot_ros.perception.images import decompress_colour, jpeg, shrink
from vln_copilot_ros.perception.panorama import (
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

_AT_PLACE_M = 0.4  # A reading taken this near a place counts as taken at it.
_JUMP_M = 2.0  # A longer move between two images is a jump, which makes no edge.
_TURN_VIEWS = 6  # Seeing this many headings while between places makes a new place.
_MIN_GAIN = 0.05  # An image replaces a place's view only if its cost is lower by this much.
_END_SHARE = 0.75  # A drive that ends this much of the spacing from a place gets another.
_STOREY_M = 1.5  # Places that differ in height by this much lie on different storeys.


@dataclass(eq=False)
class _Place:
    """A place that is being built. Its images are on disk.

    `views` holds, by heading, the best image's cost, yaw, elevation and field of view.
    """

    number: int
    pose: Pose
    id: str
    z: float
    views: dict[int, tuple[float, float, float, float]] = field(default_factory=dict)
    geometries: dict[int, ViewGeometry | None] = field(default_factory=dict)
    ranges: Array = field(default_factory=lambda: np.zeros(BEARINGS))
    neighbours: dict["_Place", None] = field(default_factory=dict)

    @property
    def position(self) -> Position:
        return self.pose.x, self.pose.y, self.z

    def distance(self, point: Array) -> float:
        return math.dist(self.pose[:2], point)

    def sees(self, point: Array) -> bool:
        """Whether no obstacle hides a point. Nearness alone would join a wall's two sides."""
        bearings = (bearing_bins(point - self.pose.xy) + np.arange(-3, 4)) % BEARINGS
        return self.distance(point) < max(self.ranges[bearings].min(), _AT_PLACE_M)


class Mapper:
    """Collects posed images and range readings into places. Its length is their number.

    Memory use grows with the places, and not with the length of the drive.

    Args:
        spacing_m: The distance between places.
        scratch: A folder for the images that are kept.

    Attributes:
        jumps: How often time ran backwards or the position leapt.
    """

    def __init__(self, spacing_m: float, scratch: Path) -> None:
        self._spacing_m = spacing_m
        self._scratch = scratch
        self._places: list[_Place] = []
        self._points: Array = np.empty((0, 3))
        self._here: _Place | None = None
        self._last: tuple[float, Array] | None = None
        self._pending: dict[int, PosedImage] = {}
        self._ground_m: float | None = None  # The first image's height.
        self._z = 0.0  # The robot's, above that.
        self.jumps = 0

    def __len__(self) -> int:
        return len(self._places)

    @property
    def _has_storeys(self) -> bool:
        return any(place.z for place in self._places)

    def measure(self, echoes: ObstaclePoints) -> None:
        """Add a range reading to the present place's ranges, if it was taken there."""
        if (here := self._here) and here.distance(echoes.origin) < _AT_PLACE_M:
            new = RangeProfile.of(here.pose.xy, echoes.hits).ranges
            here.ranges = np.where(here.ranges > 0, here.ranges, new)

    def see(self, glimpse: PosedImage) -> None:
        """Take in the next image, which may add a view, an edge or a place.

        Raises:
            MapError: The drive has more places than a map can hold.
        """
        point = glimpse.pose.xy
        if self._last and (
            glimpse.stamp < self._last[0] or math.dist(point, self._last[1]) > _JUMP_M
        ):
            self._here = None
            self._pending = {}
            self.jumps = self.jumps + 1
        self._last = glimpse.stamp, point
        self._ground_m = glimpse.height_m if self._ground_m is None else self._ground_m
        rise_m = glimpse.height_m - self._ground_m
        self._z = rise_m if abs(rise_m) >= _STOREY_M else 0.0  # Less is the odometry's drift.
        near = self._nearest(point)
        if near and near is not self._here and near.distance(point) <= self._spacing_m / 2:
            self._enter(near)
        if near and near.distance(point) <= _AT_PLACE_M:
            self._pending = {}
            return self._keep(near, glimpse)
        self._pending[_heading(glimpse)] = glimpse
        if near is None or len(self._pending) >= _TURN_VIEWS:
            self._enter(self._new_place(glimpse))

    def panoramas(self) -> Iterator[Panorama]:
        """Yield each place's panorama. That of the place where the drive ended comes last."""
        for place in sorted(self._places, key=lambda place: place is self._here):
            shots = tuple(
                Shot(
                    *view[1:],
                    decompress_colour(self._file(place, heading).read_bytes()),
                    place.geometries[heading],
                )
                for heading, view in sorted(place.views.items())
            )
            waypoints = tuple(
                Waypoint(to.id, to.position, shot_towards(shots, _bearing(place, to)))
                for to in list(place.neighbours)[:MAX_WAYPOINTS]
            )
            ranges = tuple(place.ranges.tolist())
            yield Panorama(
                place=place.id,
                position=place.position,
                yaw=place.pose.yaw,
                shots=shots,
                waypoints=waypoints,
                ranges=ranges,
            )

    def _end_drive(self) -> None:
        """Give the last image a place, if it is far from any. Else its stretch would be lost."""
        last = max(self._pending.values(), key=lambda image: image.stamp, default=None)
        near = last and self._nearest(last.pose.xy)
        if last and near and near.distance(last.pose.xy) > _END_SHARE * self._spacing_m:
            self._enter(self._new_place(last))

    def _nearest(self, point: Array) -> _Place | None:
        distances = np.linalg.norm(self._points[:, :2] - point, axis=1)
        distances[np.abs(self._points[:, 2] - self._z) >= _STOREY_M] = np.inf
        near = (self._places[i] for i in distances.argsort()[:8] if distances[i] < self._spacing_m)
        return next((place for place in near if place is self._here or place.sees(point)), None)

    def _new_place(self, image: PosedImage) -> _Place:
        if len(self._places) == MAX_PLACES:
            raise MapError(f"the drive has over {MAX_PLACES:,} places; give a larger --spacing-m")
        name = place_id(image.pose.x, image.pose.y, {place.id for place in self._places})
        place = _Place(len(self._places), image.pose, name, self._z)
        self._keep(place, image)
        self._places.append(place)
        self._points = np.vstack([self._points, place.position])
        return place

    def _enter(self, place: _Place) -> None:
        if (left := self._here) and left is not place:
            left.neighbours[place] = place.neighbours[left] = None
        pending = self._pending
        self._here = place
        self._pending = {}
        for image in pending.values():
            if place.distance(image.pose.xy) <= 2 * _AT_PLACE_M:
                self._keep(place, image)

    def _keep(self, place: _Place, image: PosedImage) -> None:
        """Keep an image if it is the nearest so far to the place and to one of its headings."""
        heading = _heading(image)
        cost = place.distance(image.pose.xy) + abs(wrap(image.yaw - heading * SPACING_RAD))
        if cost < place.views.get(heading, (math.inf,))[0] - _MIN_GAIN:
            self._file(place, heading).write_bytes(jpeg(shrink(image.pixels(), VIEW_WIDTH_PX)))
            place.views[heading] = cost, image.yaw, image.elevation, image.field_rad
            place.geometries[heading] = _geometry_from(place, image)

    def _file(self, place: _Place, heading: int) -> Path:
        return self._scratch / f"{place.number}-{heading}.jpg"


def _heading(image: PosedImage) -> int:
    return round(image.yaw / SPACING_RAD) % HEADINGS


def _geometry_from(place: _Place, image: PosedImage) -> ViewGeometry | None:
    """An image's geometry, with its offset from a place and not from the robot."""
    if image.geometry is None:
        return None
    geometry = image.geometry()
    x, y = (image.pose.xy - place.pose.xy + geometry.offset[:2]).tolist()
    return replace(geometry, offset=(x, y, geometry.offset[2]))


def _bearing(source: _Place, target: _Place) -> float:
    return direction(source.position, target.position)[0]
