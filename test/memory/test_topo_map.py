import math
import random
from itertools import pairwise

import networkx as nx
import pytest

from support import observation
from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.memory import topo_map as module
from vln_copilot_ros.memory.topo_map import TopoMap


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("few", [0, 400])
def test_paths_are_dijkstras_through_mapped_places(seed, few, monkeypatch):
    """Even where a place sees a neighbour that did not see it, as on a robot."""
    monkeypatch.setattr(module, "_FEW_PLACES", few)
    rng = random.Random(seed)
    at = {str(i): (rng.random(), rng.random(), rng.random()) for i in range(25)}
    topo_map, edges, stood_on = TopoMap(), nx.Graph(), set()
    for place in rng.choices(list(at), k=25):
        seen = {other: at[other] for other in rng.sample(list(at), 2) if other != place}
        topo_map.add(observation(place, at[place], seen))
        stood_on.add(place)
        edges.add_weighted_edges_from((place, o, math.dist(at[place], at[o])) for o in seen)
        topo_map.paths_from(place)
    barred = rng.sample(sorted(edges.edges), seed)
    topo_map.set_blocked(barred)
    edges.remove_edges_from(barred)
    for a in topo_map.index:
        for b, j in topo_map.index.items():
            allowed = edges.subgraph(stood_on | {a, b})
            if not nx.has_path(allowed, a, b):
                assert math.isinf(topo_map.paths_from(a).lengths[j])
                continue
            route = topo_map.route(a, b)
            assert [a, *route] == nx.shortest_path(allowed, a, b, "weight")
            assert topo_map.paths_from(a).hops[j] == len(route)
            length = sum(math.dist(at[p], at[q]) for p, q in pairwise([a, *route]))
            assert topo_map.paths_from(a).lengths[j] == pytest.approx(length)


def test_visited_and_unreachable_places_cannot_be_chosen():
    topo_map = TopoMap()
    topo_map.add(observation("island", (9, 9, 0)))
    topo_map.add(observation("a", (0, 0, 0), {"b": (1, 0, 0)}))
    assert list(topo_map.choosable(["a"])) == [False, False, True]
    with pytest.raises(MapError, match="no path from a to island"):
        topo_map.route("a", "island")


def test_a_full_map_is_left_as_it_was(monkeypatch):
    monkeypatch.setattr(module, "MAX_PLACES", 2)
    topo_map = TopoMap()
    topo_map.add(observation("a", (0, 0, 0), {"b": (1, 0, 0)}))
    with pytest.raises(MapError, match="limit of 2 places"):
        topo_map.add(observation("b", (1, 0, 0), {"c": (2, 0, 0)}))
    assert topo_map.places == ["a", "b"]
