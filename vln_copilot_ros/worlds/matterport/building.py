"""A scanned building's navigation graph, and the 36 views of its panoramas."""

import math
from functools import cached_property
from pathlib import Path

import networkx as nx
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.geometry import Position, direction, wrap, yaw_from_heading
from vln_copilot_ros.core.records import Array, Waypoint

VIEW_SPACING = math.radians(30)
VIEW_WIDTH = 640
VIEW_HEIGHT = 480
# Each view's yaw and elevation. Views 0 to 11 look down, 12 to 23 level and 24 to 35 up.
VIEW_DIRECTIONS = tuple(
    (yaw_from_heading(VIEW_SPACING * (view % 12)), VIEW_SPACING * (view // 12 - 1))
    for view in range(36)
)


def nearest_view(yaw: float, elevation: float) -> int:
    """The index, from 0 to 35, of the view whose centre is nearest a direction in radians."""
    gaps = [math.hypot(wrap(yaw - y), elevation - e) for y, e in VIEW_DIRECTIONS]
    return gaps.index(min(gaps))


class _Viewpoint(BaseModel):
    image_id: str
    pose: list[FiniteFloat] = Field(min_length=16, max_length=16)
    included: bool
    unobstructed: list[bool]
    height: FiniteFloat | None = None  # Of the camera above the floor.

    @property
    def position(self) -> Position:
        return self.pose[3], self.pose[7], self.pose[11]


class Building:
    """The places of one scan and the edges that join them, read from its connectivity file.

    Attributes:
        positions: Each place's x, y and z in metres, by its id.
        poses: Each place's (4, 4) camera pose.
        camera_heights: Each place's metres above its floor, or 0 if the file does not say.
        graph: The navigation graph. An edge's `weight` is its length in metres.
    """

    def __init__(self, scan: str, connectivity: Path) -> None:
        rows = read_json(connectivity, list[_Viewpoint])
        self.scan = scan
        # The simulator shows agents single-precision positions. The official scorers use double.
        self.positions: dict[str, Position] = {
            row.image_id: tuple(np.array(row.position, np.float32).tolist())
            for row in rows
            if row.included
        }
        self.poses = {row.image_id: np.reshape(row.pose, (4, 4)) for row in rows if row.included}
        self.camera_heights = {row.image_id: row.height or 0.0 for row in rows}
        self.graph = nx.Graph()
        self.graph.add_nodes_from(self.positions)
        for row in rows:
            if len(row.unobstructed) != len(rows):
                raise InputError(
                    f"{connectivity}: {row.image_id} has {len(row.unobstructed)} "
                    f"`unobstructed` flags for {len(rows)} viewpoints"
                )
            for other, joined in zip(rows, row.unobstructed, strict=True):
                if joined and row.included and other.included and other is not row:
                    length = math.dist(row.position, other.position)
                    self.graph.add_edge(row.image_id, other.image_id, weight=length)
        self._distances: dict[str, dict[str, float]] = {}

    def distance(self, source: str, target: str) -> float:
        """The length of the shortest path between two places, in metres. Infinite with no path."""
        if target not in self._distances:
            self._distances[target] = nx.single_source_dijkstra_path_length(self.graph, target)
        return self._distances[target].get(source, math.inf)

    def distances_to(self, targets: tuple[str, ...]) -> dict[str, float]:
        """Metres to the nearest target, from each place that is joined to one."""
        rows = [self._all_distances[target] for target in targets]
        nearest = zip(self.positions, np.min(rows, axis=0).tolist(), strict=True) if rows else ()
        return {place: distance for place, distance in nearest if distance < math.inf}

    @cached_property
    def _all_distances(self) -> dict[str, Array]:
        return dict(zip(self.positions, nx.floyd_warshall_numpy(self.graph), strict=True))

    def view_towards(self, source: str, target: str) -> int:
        """The index of the view at `source` that best shows `target`."""
        return nearest_view(*direction(self.positions[source], self.positions[target]))

    def waypoints(self, place: str) -> tuple[Waypoint, ...]:
        """The places that an edge joins to this one."""
        return tuple(
            Waypoint(other, self.positions[other], self.view_towards(place, other))
            for other in self.graph[place]
        )
