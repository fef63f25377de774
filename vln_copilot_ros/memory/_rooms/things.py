"""Tells in which rooms a thing is, as against the rooms from which it is only glimpsed."""

from vln_copilot_ros.memory._rooms.captions import HALLWAY, KINDS, Thing
from vln_copilot_ros.memory._rooms.grouping import Grouping
from vln_copilot_ros.memory._rooms.records import Match, Room

_VIEWS_AROUND = 12
_SURE_VIEWS = 1.5  # Of 12. A thing that so many views show is surely there.
_OTHER_PLACES = 0.25  # What a room's other places count for, beside the one with the best view.
_MAYBE_BEYOND = 0.4  # What a view counts for if it may show another room.
_WITHOUT_DETAILS = 0.6  # The fit of any sofa to "the red sofa".
_MIN_FIT = 0.3


def match_thing(grouping: Grouping, room: Room, thing: Thing) -> Match | None:
    """Where in the room the thing is best seen. None if the room does not seem to hold it."""
    seen = {p: views for p in room.places if (views := _weigh_views(grouping, room, p, thing))}
    if not seen:
        return None
    counts = {place: _count(grouping, place, views) for place, views in seen.items()}
    most = max(counts.values())
    fit = min(1.0, (most + _OTHER_PLACES * (sum(counts.values()) - most)) / _SURE_VIEWS)
    if fit < _MIN_FIT:
        return None
    if thing.details:
        detailed = _keep_detailed(grouping, seen, thing)
        fit *= 1 if detailed else _WITHOUT_DETAILS
        seen = detailed or seen
    place = max(seen, key=lambda p: _count(grouping, p, seen[p]))
    view = max(seen[place], key=seen[place].__getitem__)
    return Match(
        room=room, place=place, fit=fit, observation=grouping.places[place].number, view=view
    )


def _count(grouping: Grouping, place: str, views: dict[int, float]) -> float:
    """How many views of a ring of 12 show the thing."""
    return sum(views.values()) * min(1, _VIEWS_AROUND / len(grouping.places[place].captions))


def _keep_detailed(
    grouping: Grouping, seen: dict[str, dict[int, float]], thing: Thing
) -> dict[str, dict[int, float]]:
    kept = {}
    for place, views in seen.items():
        captions = grouping.places[place].captions
        if detailed := {v: w for v, w in views.items() if thing.is_detailed_in(captions[v])}:
            kept[place] = detailed
    return kept


def _weigh_views(grouping: Grouping, room: Room, id: str, thing: Thing) -> dict[int, float]:
    """The views at a place that show the thing, each with how surely it is in this room."""
    place = grouping.places[id]
    if not any(noun[0] in place.words for noun in thing.nouns if noun):
        return {}
    views = [view for view, caption in enumerate(place.captions) if thing.is_in(caption)]
    if place.sole_caption:
        return {view: 1.0 for view in views if place.captions[view] == place.sole_caption}
    kind = room.kind or room.other_kind
    weights = {}
    for view in views:
        evidence = place.view_evidence[view]
        shown = KINDS[int(evidence.argmax())] if evidence.max() > 0.5 else ""
        ends = [end for end, along in place.views_towards.items() if view in along]
        exits = [end for end in ends if end not in room.places]
        if kind and shown == kind:
            weights[view] = 1.0
        elif any(_holds(grouping, end, thing) for end in exits):
            continue
        elif not (exits or (kind and shown)):
            weights[view] = 1.0
        elif kind != HALLWAY:
            weights[view] = _MAYBE_BEYOND
    return weights


def _holds(grouping: Grouping, id: str, thing: Thing) -> bool:
    """Whether a mapped place shows the thing other than along an edge."""
    place = grouping.places.get(id)
    return place is not None and any(
        view not in place.views_along_edges and thing.is_in(caption)
        for view, caption in enumerate(place.captions)
    )
