"""Writes maps and captions in other tools' formats: GraphML, Matterport3D's and LangNav's."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import networkx as nx
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing, write_json
from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Array, Edge
from vln_copilot_ros.memory._keepout_mask import write_keepout_mask
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.worlds._route_graph import write_route_graph

_FACING_X = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # A camera's x is right, and y down.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export_graph(chart: MapOverview, path: Path) -> None:
    """Write a map in the form that the file's suffix names.

    That is GraphML (.graphml), Matterport3D's connectivity (.json), a Nav2 route graph (.geojson),
    or the rules as a Nav2 keepout mask (.yaml).

    Raises:
        InputError: The path has another suffix.
    """
    if path.suffix.lower() in (".yaml", ".yml"):
        return write_keepout_mask(chart, path)
    if path.suffix.lower() not in (".graphml", ".json", ".geojson"):
        raise InputError(
            f"{path} must end in .graphml, in .json for the connectivity form, in .geojson for a "
            "route graph, or in .yaml for a keepout mask"
        )
    make_folder(path.parent)
    if path.suffix.lower() == ".geojson":
        return write_route_graph(chart, path)
    if path.suffix.lower() == ".json":
        poses = {id: camera_pose(place.position) for id, place in chart.places.items()}
        return write_connectivity(poses, chart.edges, path)
    graph = nx.Graph()
    for id, place in chart.places.items():
        texts = {key: _NOT_XML.sub(" ", getattr(place, key)) for key in ("name", "caption")}
        where = dict(zip("xyz", map(float, place.position), strict=True))
        graph.add_node(id, **where, **texts, stood_on=place.stood_on)
    graph.add_weighted_edges_from((*edge, chart.length_m(edge)) for edge in chart.edges)
    with replacing(path) as draft:
        nx.write_graphml(graph, draft)


def camera_pose(position: Position, world_from_body: Array | None = None) -> Array:
    """Make the (4, 4) transform `world_from_camera` that a connectivity file holds.

    Args:
        position: The camera's, in metres.
        world_from_body: (3, 3) the rotation of a body whose x is forward and whose z is up. By
            default it faces +x.
    """
    pose = np.eye(4)
    pose[:3, :3] = _FACING_X if world_from_body is None else world_from_body @ _FACING_X
    pose[:3, 3] = position
    return pose


def write_captions(captions: Mapping[str, Iterable[str]], path: Path) -> None:
    """Write the captions of each place's 36 views, in LangNav's JSON format."""
    make_folder(path.parent)
    rows = {
        place: {view: {"global_cap": text} for view, text in enumerate(texts)}
        for place, texts in captions.items()
    }
    write_json(path, rows, indent=None)


def write_connectivity(poses: Mapping[str, Array], edges: Iterable[Edge], path: Path) -> None:
    """Write a Matterport3D connectivity file, from each place's `camera_pose` and the edges."""
    joined = {frozenset(edge) for edge in edges}
    rows = []
    for place, pose in poses.items():
        flags = [frozenset((place, other)) in joined for other in poses]
        row = {"image_id": place, "pose": pose.ravel().tolist(), "included": True}
        rows.append(row | {"visible": flags, "unobstructed": flags, "height": 0.0})
    write_json(path, rows, indent=None)
