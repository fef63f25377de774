"""Maps of a given size to time steps on. Their captions and features are made up."""

import logging
import math
import random
from dataclasses import replace

import networkx as nx
import numpy as np

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import direction
from vln_copilot_ros.core.records import Features, Observation, View, Waypoint
from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS, format_caption
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, nearest_view
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ScanObservations, level_views

SCAN = "B6ByNegPMKs"  # The largest of the training scans, with 345 viewpoints.
_MAX_REAL_PLACES = 345
_CAPTIONS = 1000


def synthetic_graph(size: int, folder: DataFolder) -> nx.Graph:
    """Returns a connected graph of `size` places, each with a `position`.

    It is part of a real Matterport3D scan if the size and the data allow, and else a grid.
    """
    if size <= _MAX_REAL_PLACES:
        try:
            building = folder.building(SCAN)
            whole = building.graph.copy()
            nx.set_node_attributes(whole, building.positions, "position")
            return _take_connected(size, whole)
        except InputError:
            note = "%d places: a synthetic graph, since `vln-copilot data fetch` has not been run"
            logging.getLogger(__name__).warning(note, size)
    return grid_graph(size)


def grid_graph(size: int) -> nx.Graph:
    """Returns `size` places about 2 m apart, each with a `position`."""
    side = math.ceil(math.sqrt(size))
    rng = random.Random(size)
    grid = nx.grid_2d_graph(side, side)
    for x, y in grid:
        grid.nodes[x, y]["position"] = 2 * x + rng.random(), 2 * y + rng.random(), 0.0
    return _take_connected(size, nx.relabel_nodes(grid, "{0[0]}-{0[1]}".format))


def synthetic_observations(graph: nx.Graph, feature_width: int) -> ScanObservations:
    """Returns an observation for each place, with random captions.

    With a `feature_width`, each has 36 views with features, as in Matterport3D. With 0, each has a
    TurtleBot2's 12 views.
    """
    rng = random.Random(0)
    at = nx.get_node_attributes(graph, "position")
    captions = [
        format_caption(rng.choice(ROOMS), rng.sample(sorted(OBJECTS), 2)) for _ in range(_CAPTIONS)
    ]
    observations = {}
    numbers = np.random.default_rng(0)
    for place in graph:
        views = tuple(View(*towards, rng.choice(captions)) for towards in VIEW_DIRECTIONS)
        ways = (
            Waypoint(to, at[to], nearest_view(*direction(at[place], at[to]))) for to in graph[place]
        )
        observations[place] = Observation(place, at[place], 0.0, 0.0, views, tuple(ways))
        if feature_width:
            rows = numbers.standard_normal((36, feature_width), np.float32)
            observations[place] = replace(
                observations[place], features=Features("made", rows, rows[:0])
            )
    return observations if feature_width else level_views(observations)


def unseen_places(graph: nx.Graph, most: int) -> list[str]:
    """Returns up to `most` places to leave as frontiers, such that the rest stay connected."""
    rest = graph.copy()
    unseen: list[str] = []
    for place in random.Random(0).sample(list(graph), len(graph)):
        if len(unseen) < most and not {*graph[place]} & {*unseen}:
            rest.remove_node(place)
            if len(rest) and nx.is_connected(rest):
                unseen.append(place)
            else:
                rest.add_edges_from(graph.edges(place))
    return unseen


def _take_connected(size: int, graph: nx.Graph) -> nx.Graph:
    order = nx.bfs_tree(graph, next(iter(graph)))
    part = nx.Graph()
    part.add_nodes_from((place, graph.nodes[place]) for place in list(order)[:size])
    part.add_edges_from(edge for edge in graph.edges if all(end in part for end in edge))
    return part
