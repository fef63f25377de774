"""Adds the evidence of image embeddings to a policy's scores, in a search for a room or a thing."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from vln_copilot_ros.core.geometry import direction, wrap
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.memory.rooms import Match
from vln_copilot_ros.memory.topo_map import TopoMap

_NEVER = -1e6  # The logit of a choice that any other one beats.
_GAIN = 20.0  # For each unit of a match's log-odds. The policy decides between near ties.
_MAX_CHANCE = 0.95  # Surer matches are equally good.
_NEAR_M = 2.0  # An object that is further may be seen through a door.
_TOWARDS_RAD = math.radians(45)


def open_frontiers(topo_map: TopoMap, here: str, excluded: Collection[str]) -> list[str]:
    """The frontiers that can be reached from here, and may be entered."""
    is_open = ~topo_map.stood_on & np.isfinite(topo_map.paths_from(here).lengths)
    return [p for i in np.flatnonzero(is_open) if (p := topo_map.places[i]) not in excluded]


def add_evidence(
    scores: Scores, here: str, matches: Sequence[Match], frontiers: Sequence[str], topo_map: TopoMap
) -> Scores:
    """Leave only the choices that the pictures support, for the policy to choose among.

    Those are the matches' places; or the frontiers, if there is no match or one lies towards it;
    or else to stop, with no confidence.
    """
    if matches:
        frontiers = _frontiers_towards(matches[0], frontiers, topo_map)
    if frontiers:
        least = min(scores.places.values(), default=0.0)
        places = {place: scores.places.get(place, least) for place in frontiers}
        return replace(scores, stop=_NEVER, places=places, confidence=0.0)
    if not matches:
        return replace(scores, places={}, confidence=0.0)
    chances = {match.place: match.fit for match in reversed(matches)}
    places = {
        place: scores.places.get(place, scores.stop)
        + _GAIN * float(logit(np.clip(chance, 0.01, _MAX_CHANCE)))
        for place, chance in chances.items()
    }
    if max(places, key=places.__getitem__) != here:
        places.pop(here, None)
        return replace(scores, stop=_NEVER, places=places, confidence=0.0)
    return replace(scores, stop=places.pop(here), places=places, confidence=chances[here])


def _frontiers_towards(match: Match, frontiers: Sequence[str], topo_map: TopoMap) -> list[str]:
    """Those next to the match's place from which it may be seen better."""
    if match.yaw is None or not frontiers:
        return []
    positions = topo_map.positions
    beside = {place for edge in topo_map.edges_at([match.place]) for place in edge}
    start = positions[topo_map.index[match.place]]
    is_near = match.position and math.dist(start[:2], match.position[:2]) < _NEAR_M
    is_entered = not match.position and match.fit > _MAX_CHANCE and len(match.room.places) > 1
    if is_near or is_entered:
        return []
    yaws = {p: direction(start, positions[topo_map.index[p]])[0] for p in frontiers if p in beside}
    return [place for place, yaw in yaws.items() if abs(wrap(yaw - match.yaw)) < _TOWARDS_RAD]
