"""Tells a kind of room by its things, where a robot's pictures of it look like no room at all.

A low camera sees little of an office but the legs of its furniture.
"""

from collections.abc import Iterable

import numpy as np

from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.memory._pictures.query import Query, best_views, chance_of
from vln_copilot_ros.memory._rooms import cues
from vln_copilot_ros.memory._rooms.places import DOORWAY_DEGREES
from vln_copilot_ros.perception._image_text.phrases import THINGS
from vln_copilot_ros.perception.ranging._doorways import Sight


def furnished_as(kind: str, places: Iterable[Pictures]) -> list[tuple[float, int]]:
    """For each place, the chance that two things of a kind of room are there, and the best view.

    One alone is too often mistaken. What is seen through a doorway does not count.
    """
    listed = f"{cues.TELLING_THINGS.get(kind, '')},{cues.USUAL_THINGS.get(kind, '')}"
    things = [thing for thing in map(str.strip, listed.split(",")) if thing in THINGS]
    queries: list[Query] = []
    found = []
    for pictures in places:
        queries = queries or [Query(thing, pictures.phrases) for thing in things]
        is_outside = Sight(pictures.seen).doorway_degrees() >= DOORWAY_DEGREES
        sightings = [(0.0, 0), (0.0, 0)]
        for query in queries:
            regions = query.region_scores(pictures)
            regions[is_outside | pictures.is_close] = regions.min()
            _, views = best_views(pictures, regions)
            score = float(np.mean(query.view_scores(pictures, regions, views)))
            sightings.append((chance_of(score), int(views[0])))
        (second, _), (_, view) = sorted(sightings)[-2:]
        found.append((second, view))
    return found
