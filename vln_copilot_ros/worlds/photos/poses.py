"""Reads where each panorama was taken, and which places are joined by edges."""

import logging
import math
import re
from collections import Counter
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

import networkx as nx
import numpy as np
from pydantic import BeforeValidator, model_validator
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import MAX_PLACES
from vln_copilot_ros.core.records import Array, Edge
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.worlds.floors._graphs import FreeFloor
from vln_copilot_ros.worlds.floors.nav2_map import read_nav2_map
from vln_copilot_ros.worlds.graph_files import camera_pose
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.photos.album import place_of

Graph = tuple[dict[str, Array], list[Edge]]  # Each place's world_from_camera, and the edges.
_log = logging.getLogger(__name__)


def _split_names(cell: Any) -> Any:
    return re.split(r"[\s,;|]+", str(cell)) if isinstance(cell, str | int) else cell


class _Pose(Row):
    image: str
    x: float
    y: float
    z: float = 0.0
    yaw: float | None = None
    yaw_deg: float | None = None
    qx: float | None = None
    qy: float | None = None
    qz: float | None = None
    qw: float | None = None
    neighbours: Annotated[tuple[str, ...], BeforeValidator(_split_names)] = ()
    room: str = ""

    @model_validator(mode="after")
    def _check(self) -> "_Pose":
        self.rotation()
        return self

    def rotation(self) -> Array:
        quaternion = [self.qx, self.qy, self.qz, self.qw]
        if self.yaw is not None and abs(self.yaw) > math.tau + 0.01:
            raise ValueError("yaw is in radians; name the column yaw_deg for degrees")
        yaw = self.yaw if self.yaw_deg is None else math.radians(self.yaw_deg)
        if yaw is not None:
            return Rotation.from_euler("z", yaw).as_matrix()
        if None in quaternion or not any(quaternion):
            raise ValueError("give yaw, yaw_deg, or all of qx, qy, qz and qw")
        return Rotation.from_quat(quaternion).as_matrix()


def read_poses(
    path: Path, pictured: Container[str], reach_m: float, floor_plan: Path | None = None
) -> Graph:
    """Reads each place's 4 x 4 camera pose, and the edges.

    Args:
        path: A table of poses, or a Matterport3D connectivity file.
        pictured: The places that have a panorama. A connectivity file's others are left out.
        reach_m: The longest edge that is made, if the table lists no neighbours.
        floor_plan: A Nav2 map of the one storey, whose free floor then gives the edges.
    """
    poses, edges = _read_connectivity(path, pictured) if _is_graph(path) else _read_rows(path)
    if floor_plan:
        positions = {place: tuple(pose[:3, 3]) for place, pose in poses.items()}
        edges = FreeFloor(read_nav2_map(floor_plan)).join(positions, reach_m)
    elif not (edges or _is_graph(path)):
        _log.warning("%s gives no neighbours, so near places are joined, walls or not", path)
        edges = _join_near_places(poses, reach_m)
    graph = nx.Graph(edges)
    graph.add_nodes_from(poses)
    if (parts := nx.number_connected_components(graph)) > 1:
        _log.warning("the places fall into %d parts that no edge joins", parts)
    return poses, edges


def _read_rooms(path: Path) -> dict[str, str]:
    """Returns the label of each place whose row has a `room`."""
    rows = [] if _is_graph(path) else read_table(path, _Pose)
    return {place_of(row.image): " ".join(row.room.lower().split()) for row in rows if row.room}


def _is_graph(path: Path) -> bool:
    return path.name.lower().endswith("_connectivity.json")


def _read_connectivity(path: Path, pictured: Container[str]) -> Graph:
    building = Building("", path)
    poses = {place: pose for place, pose in building.poses.items() if place in pictured}
    if not poses:
        raise InputError(f"no image is named after a viewpoint of {path}")
    if lacking := len(building.poses) - len(poses):
        _log.warning("%d viewpoints have no image, and are left out", lacking)
    return poses, list(building.graph.subgraph(poses).edges)


def _read_rows(path: Path) -> Graph:
    rows = read_table(path, _Pose)
    if len(rows) > MAX_PLACES:
        raise InputError(f"{path} has {len(rows):,} rows; the limit is {MAX_PLACES:,}")
    name, count = Counter(place_of(row.image).lower() for row in rows).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} has {count} rows for {name}")
    poses = {place_of(r.image): camera_pose((r.x, r.y, r.z), r.rotation()) for r in rows}
    ids = {place.lower(): place for place in poses}
    edges = []
    for place, row in zip(poses, rows, strict=True):
        for other in filter(None, map(place_of, row.neighbours)):
            if other.lower() not in ids:
                raise InputError(f"{path}: {place} has the neighbour {other}, which has no row")
            edges.append((place, ids[other.lower()]))
    return poses, [(a, b) for a, b in edges if a != b]


def _join_near_places(poses: dict[str, Array], reach_m: float) -> list[Edge]:
    """Returns the relative neighbourhood graph: pairs to both of which no third place is nearer."""
    places = list(poses)
    points = np.array([pose[:3, 3] for pose in poses.values()])
    distances = cdist(points, points)
    return [
        (places[a], places[b])
        for a, b in np.argwhere(np.triu(distances <= reach_m, 1)).tolist()
        if not (np.maximum(distances[a], distances[b]) < distances[a, b]).any()
    ]
