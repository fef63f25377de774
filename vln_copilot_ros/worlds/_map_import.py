"""Starts a map from another tool's graph, from a table of named poses, or from a Nav2 map."""

import logging
import math
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import networkx as nx
from pydantic import BeforeValidator, Field

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import make_folder, read_json, read_yaml
from vln_copilot_ros.core.limits import MAX_PLACES, MAX_WAYPOINTS
from vln_copilot_ros.core.records import Outcome, Step
from vln_copilot_ros.core.settings import MapSettings, Settings
from vln_copilot_ros.core.tables import Row, read_table
from vln_copilot_ros.memory._unvisited import unvisited
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.worlds._route_graph import read_route_graph
from vln_copilot_ros.worlds.matterport.building import Building

_Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
_log = logging.getLogger(__name__)


class Alignment(Settings):
    """Where a file's frame lies in the robot's `map` frame. It is turned, and then shifted."""

    yaw_deg: float = Field(default=0, description="turn it by this much, counter-clockwise")
    x: _Metres = Field(default=0, description="then shift it by these metres along x")
    y: _Metres = Field(default=0, description="and along y")


def _split(cell: Any) -> Any:
    return (
        str(cell).replace("|", ";").replace(",", ";").split(";")
        if isinstance(cell, str | int)
        else cell
    )


class _NamedPose(Row):
    name: str
    x: _Metres
    y: _Metres
    z: _Metres = 0.0
    neighbours: Annotated[tuple[str, ...], BeforeValidator(_split)] = ()


def import_map(source: Path, out: Path, alignment: Alignment) -> nx.Graph:
    """Writes a new map whose places have edges and names, but no views yet, and returns its graph.

    Raises:
        InputError: The source cannot be read or is too large, or `out` exists.
        MapError: A name is unusable.
    """
    if out.exists():
        raise InputError(f"{out} exists, and was left as it is: give another --out")
    graph = _read_graph(source)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if not 0 < len(graph) <= MAX_PLACES or max(n for _, n in graph.degree) > MAX_WAYPOINTS:
        limits = f"1 to {MAX_PLACES:,}, each with at most {MAX_WAYPOINTS} edges"
        raise InputError(f"{source} has {len(graph):,} places; a map takes {limits}")
    if (parts := nx.number_connected_components(graph)) > 1:
        _log.warning("the places fall into %d parts that no edge joins", parts)
    turn = complex(math.cos(yaw := math.radians(alignment.yaw_deg)), math.sin(yaw))
    positions = {}
    for place, (x, y, z) in graph.nodes(data="position"):
        point = turn * complex(x, y)
        positions[place] = point.real + alignment.x, point.imag + alignment.y, z
    make_folder(out.parent)
    with TemporaryDirectory(dir=out.parent, prefix=".draft-") as folder:
        with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
            memory.open("map", draft := Path(folder, out.name))
            memory.store.begin_episode("import", "importing", "explore")
            for number, place in enumerate(graph, 1):
                ways = ((other, positions[other]) for other in graph[place])
                seen = unvisited(place, positions[place], ways)
                memory.add_observation(Step("import", number), seen)
            memory.end_episode("import", "stopped", Outcome())
            for place, name in graph.nodes(data="name"):
                if name:
                    memory.name_place(place, name)
        draft.replace(out)
    return graph


def _read_graph(path: Path) -> nx.Graph:
    suffix = path.suffix.lower()
    content: Any = None
    if suffix in (".json", ".geojson", ".yaml", ".yml"):
        content = (read_json if suffix.endswith("json") else read_yaml)(path, object)
    if isinstance(content, dict):
        return read_route_graph(content, path) if "features" in content else _cover_floor(path)
    if content and isinstance(content, list) and "image_id" in str(content[0])[:10_000]:
        return _read_connectivity(path)
    return _read_named_poses(path)


def _read_connectivity(path: Path) -> nx.Graph:
    """A viewpoint is its camera's position, and a robot's place is on the floor."""
    building = Building("", path)
    for place, (x, y, z) in building.positions.items():
        building.graph.nodes[place]["position"] = x, y, z - building.camera_heights[place]
    return building.graph


def _read_named_poses(path: Path) -> nx.Graph:
    rows = read_table(path, _NamedPose)
    if len(rows) > MAX_PLACES:
        raise InputError(f"{path} has {len(rows):,} rows; the limit is {MAX_PLACES:,}")
    graph = nx.Graph()
    ids: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if ids.setdefault(row.name.strip().lower(), f"pose{number}") in graph:
            raise InputError(f"{path} has two rows for {row.name!r}")
        graph.add_node(f"pose{number}", position=(row.x, row.y, row.z), name=row.name)
    for place, row in zip(list(graph), rows, strict=True):
        for other in filter(None, (name.strip().lower() for name in row.neighbours)):
            if other not in ids:
                raise InputError(
                    f"{path}: {row.name!r} has the neighbour {other!r}, which has no row"
                )
            graph.add_edge(place, ids[other])
    if not graph.edges and len(graph) > 1:
        _log.warning("%s gives no neighbours, so the nearest are joined, walls or not", path)
        graph.add_edges_from(_join_nearest(graph))
    return graph


def _join_nearest(graph: nx.Graph) -> list[tuple[str, str]]:
    """Returns the edges of the minimum spanning tree."""
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial.distance import cdist

    places, points = zip(*graph.nodes(data="position"), strict=True)
    tree = minimum_spanning_tree(cdist(points, points) + 1e-3)  # To SciPy, 0 means no edge.
    return [(places[a], places[b]) for a, b in zip(*tree.nonzero(), strict=True)]


def _cover_floor(path: Path) -> nx.Graph:
    """Only the largest part is kept, since a map has specks of free floor behind its walls."""
    for module in ("PIL", "skimage"):
        require(module, "reading a Nav2 map", "vision")
    from vln_copilot_ros.worlds.floors._graphs import FreeFloor
    from vln_copilot_ros.worlds.floors.nav2_map import read_nav2_map

    floor = FreeFloor(read_nav2_map(path))
    positions = {f"spot{n}": (x, y, 0.0) for n, (x, y) in enumerate(floor.spread_places().tolist())}
    if not positions:
        raise InputError(f"{path} has no free floor with room for a robot")
    graph = nx.Graph()
    graph.add_nodes_from((place, {"position": at}) for place, at in positions.items())
    graph.add_edges_from(floor.join(positions))
    graph.remove_nodes_from(graph.nodes - max(nx.connected_components(graph), key=len))
    return graph
