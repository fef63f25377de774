"""Reads and writes the GeoJSON graphs of Nav2's route server."""

from pathlib import Path
from typing import Any

import networkx as nx
from pydantic import BaseModel, FiniteFloat

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import validate, write_json
from vln_copilot_ros.memory.overview import MapOverview


class _Geometry(BaseModel):
    type: str
    coordinates: list[Any]


class _Properties(BaseModel):
    id: int
    startid: int | None = None
    endid: int | None = None
    metadata: dict[str, Any] | None = None


class _Feature(BaseModel):
    geometry: _Geometry
    properties: _Properties


class _Collection(BaseModel):
    features: list[_Feature]


def read_route_graph(content: object, path: Path) -> nx.Graph:
    """Returns nodes that have a `position`, and their metadata's `name`. Edges go both ways."""
    features = validate(content, _Collection, str(path)).features
    graph = nx.Graph()
    for node in (feature for feature in features if feature.geometry.type == "Point"):
        number = node.properties.id
        if f"node{number}" in graph:
            raise InputError(f"{path} has two nodes with the id {number}")
        point = node.geometry.coordinates[:2]
        x, y = validate(point, tuple[FiniteFloat, FiniteFloat], f"{path}: node {number}")
        name = (node.properties.metadata or {}).get("name") or ""
        graph.add_node(f"node{number}", position=(x, y, 0.0), name=str(name))
    for edge in (f.properties for f in features if f.geometry.type.endswith("LineString")):
        ends = f"node{edge.startid}", f"node{edge.endid}"
        if not all(end in graph for end in ends):
            raise InputError(f"{path}: the edge {edge.id} ends at no node")
        graph.add_edge(*ends)
    return graph


def write_route_graph(overview: MapOverview, path: Path) -> None:
    """Writes a node for each place, and each edge in both directions."""
    numbers = {place: number for number, place in enumerate(overview.places)}
    points = {place.id: list(place.position[:2]) for place in overview.places.values()}
    features = []
    for place in overview.places.values():
        metadata = {"place": place.id} | ({"name": place.name} if place.name else {})
        properties = {"id": numbers[place.id], "frame": "map", "metadata": metadata}
        features.append(_make_feature(properties, "Point", points[place.id]))
    for start, end in (way for a, b in overview.edges for way in ((a, b), (b, a))):
        properties = {"id": len(features), "startid": numbers[start], "endid": numbers[end]}
        features.append(
            _make_feature(properties, "MultiLineString", [[points[start], points[end]]])
        )
    write_json(path, {"type": "FeatureCollection", "name": path.stem, "features": features})


def _make_feature(properties: object, kind: str, coordinates: object) -> dict[str, object]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}
