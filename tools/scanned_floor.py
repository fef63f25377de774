"""A robot's maps and scans of a real floor plan, on a day when the home has or has not changed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import networkx as nx
import numpy as np

from vln_copilot_ros.core.records import Array, Observation, Waypoint
from vln_copilot_ros.memory.places import PlaceIndex, PlaceList
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.nav2_map import Nav2Map
from vln_copilot_ros.worlds.floors.walls import Walls
from vln_copilot_ros.worlds.house.plan import FloorPlan

LOCALISER_NOISE = np.array([0.04, 0.04, math.radians(1.5)])  # Standard deviations.
CELL_M = 0.03
FITS_M = 0.25
SPACING_M = 1.5
REACH_M = 4.0
BEAMS = np.radians(np.arange(360))
UNIT_SQUARE = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


@dataclass(frozen=True)
class Sensor:
    """Its range, the noise at 1 m, and the error of the odometry's turns while it looks round."""

    nearest_m: float
    farthest_m: float
    noise_m: float
    noise_power: int
    slip: float


SENSORS = {"laser": Sensor(0.15, 12, 0.01, 0, 0), "depth": Sensor(0.6, 5, 0.003, 2, 0.01)}


class StoredMap:
    """The observations of some places, as a robot reads them from its map."""

    def __init__(self, observations: list[Observation]) -> None:
        self.observations = observations
        index = PlaceIndex("map", 0)
        index.extend(observations)
        self.directory = PlaceList("map", True, index.places({}))


class ScannedFloor:
    """The largest part of a floor that places join, with loose furniture and doors added to it.

    Places are put on those of `spots` at which the robot fits, 1.5 m apart.

    Attributes:
        graph: Joins the places that are in sight of each other. They are numbered from 0.
        points: The places' true positions, (n, 2).
    """

    def __init__(self, walls: Walls, spots: Iterable[Array], rng: np.random.Generator) -> None:
        self._walls = walls
        self._rng = rng
        self._cast = cache(lambda x, y: self._walls.cast(x, y, BEAMS, 12))
        points: list[Array] = []
        for point in spots:
            is_apart = all(math.dist(point, other) > SPACING_M for other in points)
            if is_apart and self._walls.clearance_at(*point) > FITS_M:
                points.append(point)
        graph = nx.empty_graph(len(points))
        graph.add_edges_from(
            (a, b) for a in graph for b in range(a) if self.joins(points[a], points[b])
        )
        part = sorted(max(nx.connected_components(graph), key=len, default=[]))
        self.points = np.array([points[number] for number in part])
        self.graph = nx.relabel_nodes(graph.subgraph(part), {n: i for i, n in enumerate(part)})
        homes = [self.spot_near(point, 2.0) for point in self.points[::2]]
        sizes = rng.uniform((0.5, 0.4), (1.6, 0.8), (len(homes), 2))
        self._before = [self._box(*box) for box in zip(homes, sizes, strict=True)]
        moved = [self.spot_near(home, 1.5) for home in homes]
        self._after = [self._box(*box) for box in zip(moved, sizes, strict=True)]
        self._after += self._shut_doors()

    def joins(self, a: Array, b: Array) -> bool:
        """Returns whether two points are near each other, and in sight."""
        metres = math.dist(a, b)
        yaw = np.array([math.atan2(b[1] - a[1], b[0] - a[0])])
        return metres < REACH_M and self._walls.cast(a[0], a[1], yaw, REACH_M)[0] > metres

    def spot_near(self, point: Array, within_m: float) -> Array:
        """Returns a random spot in sight of a point, at which the robot fits."""
        for offset in self._rng.uniform(-within_m, within_m, (20, 2)):
            spot = point + offset
            if self._walls.clearance_at(*spot) > FITS_M and self.joins(point, spot):
                return np.asarray(spot)
        return point

    def scan(self, spot: Array, frame: Pose, sensor: Sensor, changed: bool) -> RangeProfile:
        """Returns what is seen from a spot, in a frame that `frame` takes the plan's points to.

        In a `changed` home, all loose furniture has moved, half of the doorways are shut, and a
        person stands by.
        """
        rng = self._rng
        things = self._before
        if changed:
            step = rng.uniform(0.6, 1.2) * np.exp(1j * rng.uniform(0, math.tau))
            person = self._box(spot + np.array([step.real, step.imag]), np.array([0.45, 0.3]))
            things = [*self._after, person]
        ranges = np.minimum(self._cast(*spot.tolist()), _cast_at(things, spot))
        seen = (ranges > sensor.nearest_m) & (ranges < sensor.farthest_m)
        seen &= rng.random(len(BEAMS)) > 0.01
        ranges = ranges[seen] + rng.normal(0, sensor.noise_m * ranges[seen] ** sensor.noise_power)
        turned = (BEAMS[seen] - rng.uniform(0, math.tau)) % math.tau - math.tau
        yaws = BEAMS[seen] + rng.normal(0, sensor.slip) * turned
        offsets = np.stack([np.cos(yaws), np.sin(yaws)], axis=1) * ranges[:, None]
        return RangeProfile.of(frame.apply(spot), frame.apply(spot + offsets))

    def noisy(self, frame: Pose, spot: Array) -> Pose:
        """Returns a frame with the error that a good localiser has at a spot."""
        return frame.compose(about(spot, Pose(*self._rng.normal(0, LOCALISER_NOISE))))

    def make_map(self, frames: dict[int, Pose], sensor: Sensor) -> StoredMap:
        """Maps the places that have a frame, each in its own."""
        profiles = {
            n: self.scan(self.points[n], self.noisy(frame, self.points[n]), sensor, changed=False)
            for n, frame in frames.items()
        }
        points = {n: Waypoint(str(n), (*p.centre.tolist(), 0.0), 0) for n, p in profiles.items()}
        blank = Observation("", (0, 0, 0), 0, 0, (), ())
        return StoredMap(
            [
                replace(
                    blank,
                    place=str(n),
                    position=points[n].position,
                    waypoints=tuple(points[other] for other in self.graph[n] if other in points),
                    ranges=tuple(profile.ranges.tolist()),
                )
                for n, profile in profiles.items()
            ]
        )

    def _box(self, centre: Array, size: Array) -> Array:
        """Returns the corners of a box at a random angle, as complex numbers."""
        corners = UNIT_SQUARE.real * size[0] + 1j * UNIT_SQUARE.imag * size[1]
        return np.asarray(complex(*centre) + corners * np.exp(1j * self._rng.uniform(0, math.pi)))

    def _shut_doors(self) -> list[Array]:
        """Returns a leaf across every second gap of under 1.1 m that an edge passes."""
        leaves = []
        for a, b in self.graph.edges:
            line = np.linspace(self.points[a], self.points[b], 20)[3:-3]
            x, y = line[np.argmin([self._walls.clearance_at(*point) for point in line])]
            across = np.angle(complex(*(line[-1] - line[0]))) + np.array([1, -1]) * math.pi / 2
            sides_m = self._walls.cast(x, y, across, 1.1)
            if sides_m.sum() < 1.1:
                leaves.append(np.tile(complex(x, y) + sides_m * np.exp(1j * across), 2))
        return leaves[::2]


def scan_house(plan: FloorPlan, rng: np.random.Generator) -> ScannedFloor:
    """Returns the floor of a simulated house, whose box rooms look more alike than real ones."""
    x0, y0, x1, y1 = plan.bounds
    free = np.ones((round((y1 - y0) / CELL_M), round((x1 - x0) / CELL_M)), bool)
    for room in plan.rooms:
        for area in [*plan.walls(room), *(i.area for i in room.items if i.elevation < 0.3)]:
            left, bottom, right, top = np.rint(np.subtract(area, (x0, y0) * 2) / CELL_M).clip(0)
            free[int(bottom) : int(top), int(left) : int(right)] = False
    spots = [*(door.centre for door in plan.doorways), *rng.uniform((x0, y0), (x1, y1), (200, 2))]
    return ScannedFloor(Walls(Nav2Map(free, CELL_M, Pose(x0, y0, 0))), np.array(spots), rng)


def about(point: Array, motion: Pose) -> Pose:
    """Returns the transform that turns about a point by `motion`'s yaw, and shifts by its x, y."""
    pivot = Pose(point[0], point[1], 0)
    return pivot.compose(motion).compose(pivot.inverse())


def _cast_at(things: list[Array], spot: Array) -> Array:
    """Returns each beam's range to quadrilaterals. One that the robot would touch is left out."""
    corners = np.array(things) - complex(*spot)
    sides = np.roll(corners, 1, axis=1) - corners
    along = (-(corners / sides).real).clip(0, 1)
    is_around = ((corners.conj() * sides).imag < 0).all(axis=1)
    is_clear = (np.abs(corners + along * sides).min(axis=1) > FITS_M) & ~is_around
    beams = np.exp(-1j * BEAMS)[:, None]
    starts, sides = corners[is_clear].ravel() * beams, sides[is_clear].ravel() * beams
    fraction = -starts.imag / np.where(sides.imag == 0, 1e-9, sides.imag)
    ranges = starts.real + fraction * sides.real
    is_hit = (fraction >= 0) & (fraction <= 1) & (ranges > 0)
    return np.asarray(np.where(is_hit, ranges, np.inf).min(axis=1, initial=np.inf))
