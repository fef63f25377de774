"""Finds the objects that some words describe: detects them, merges sightings, drops what has gone.

Nothing about objects is stored. They are worked out from the views, for whatever is asked.
"""

import math
from dataclasses import dataclass, replace
from heapq import nlargest
from operator import itemgetter

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._pictures import locating
from vln_copilot_ros.memory._pictures.index import PictureIndex
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.memory._pictures.query import MIN_CHANCE, Query, best_views, chance_of
from vln_copilot_ros.memory._pictures.triangulation import triangulate

_MAX_SIGHTINGS = 10
_SAME_OBJECT_M = 1.0
_SIGHT_M = 8.0  # Nothing is seen from further.
_RUNNER_UP_LOSS = 0.3  # An object on which fewer bearings agree scores at least this much less.
_GLIMPSE_LOSS = 0.5  # A glimpse from afar scores at least this much less than a near view.
_CLEAR_VIEW_M = 2.5  # A view from so near that does not show a thing is evidence that it has gone.
_LATER_S = 600  # A panorama counts against a sighting only if it is so much later.
_GONE_SCORE = 1.0  # A view with a lower score does not show the thing.


@dataclass(frozen=True)
class Detection:
    """A thing as one place sees it, or an object as the place that sees it best does.

    Attributes:
        place: The place's id.
        view: The index of its best view.
        score: The match score, which `chance` calibrates.
        camera: The x and y from which that was taken.
        yaw: The thing's direction from there.
        position: Its x, y and z, if its range is known.
        taken_at: When it was last seen.
    """

    place: str
    view: int
    score: float
    camera: Array
    yaw: float
    position: Array | None
    taken_at: float

    @property
    def chance(self) -> float:
        return chance_of(self.score)


def find_objects(index: PictureIndex, phrase: str) -> list[Detection]:
    """The objects, the likeliest first. The first may have less than `MIN_CHANCE`; no other has."""
    query = Query(phrase, index.phrases)
    rough = []
    for pictures in index.shortlist(query.direction):
        regions = query.region_scores(pictures)
        rough.append((*best_views(pictures, regions), pictures, regions))
    scored = [
        (float(query.view_scores(pictures, regions, views).mean()), pictures, regions, views)
        for _, views, pictures, regions in nlargest(2 * _MAX_SIGHTINGS, rough, itemgetter(0))
    ]
    sightings = [_detect(*best) for best in nlargest(_MAX_SIGHTINGS, scored, itemgetter(0))]
    if all(sighting.position is None for sighting in sightings):
        return _merge_by_bearings(sightings)
    likely = [sighting for sighting in sightings if sighting.chance >= MIN_CHANCE]
    return [
        found for found in _merge(likely or sightings[:1]) if not _has_gone(found, index, query)
    ]


def _detect(score: float, pictures: Pictures, regions: Array, views: Array) -> Detection:
    seen = pictures.seen
    best = int(views[0])
    geometry = seen.views[best].geometry
    return Detection(
        place=seen.place,
        view=best,
        score=score,
        camera=np.add(seen.position, geometry.offset if geometry else 0)[:2],
        yaw=locating.bearing(seen, views, regions[views, 1:]),
        position=locating.locate(seen, views, regions[views, 1:]),
        taken_at=pictures.taken_at(best),
    )


def _merge_by_bearings(sightings: list[Detection]) -> list[Detection]:
    """Each object has its best sighting's score, but less than one that more bearings agree on."""
    cameras, yaws, scores = map(
        np.array, zip(*((s.camera, s.yaw, s.score) for s in sightings), strict=True)
    )
    objects = [
        replace(sightings[group[0]], score=float(scores[group].max()))
        for group in triangulate(cameras, yaws, scores)
    ]
    ranked: list[Detection] = []
    for found in objects:
        most = ranked[-1].score - _RUNNER_UP_LOSS if ranked else math.inf
        if chance_of(score := min(found.score, most)) >= MIN_CHANCE:
            ranked.append(replace(found, score=score))
    return ranked or objects[:1]


def _merge(sightings: list[Detection]) -> list[Detection]:
    """Join each sighting to the first better one that lies near it, and drop mere glimpses."""
    groups: list[list[Detection]] = []
    for sighting in sightings:
        near = (group for group in groups if _distance(group[0], sighting) < _SAME_OBJECT_M)
        if group := next(near, None):
            group.append(sighting)
        elif not any(_is_glimpse(sighting, group[0]) for group in groups):
            groups.append([sighting])
    return [group[0] if len(group) == 1 else _average(group) for group in groups]


def _is_glimpse(sighting: Detection, better: Detection) -> bool:
    """Whether it looks towards a better one, as through a door, whose frame may spoil its range."""
    if better.position is None:
        return False
    x, y = better.position[:2] - sighting.camera
    cos, sin = math.cos(sighting.yaw), math.sin(sighting.yaw)
    is_in_line = 0 < x * cos + y * sin < _SIGHT_M and abs(y * cos - x * sin) < _SAME_OBJECT_M
    return is_in_line and sighting.score < better.score - _GLIMPSE_LOSS


def _distance(a: Detection, b: Detection) -> float:
    if a.position is None or b.position is None:
        return math.inf
    return math.dist(a.position[:2], b.position[:2])


def _average(group: list[Detection]) -> Detection:
    points = np.array([sighting.position for sighting in group])
    position = np.average(points, axis=0, weights=[sighting.chance for sighting in group])
    return replace(group[0], position=position, taken_at=max(s.taken_at for s in group))


def _has_gone(found: Detection, index: PictureIndex, query: Query) -> bool:
    """Whether the spot has been in clear view since, and none of those views shows the thing."""
    if found.position is None:
        return False
    scores: list[float] = []
    for pictures in index.around(found.position, _SIGHT_M):
        seen = pictures.seen
        is_later = seen.taken_at > found.taken_at + _LATER_S
        views = [
            number
            for number, view in enumerate(seen.views)
            if (view.taken_at > found.taken_at or is_later)
            and pictures.vectors[number].any()
            and locating.distance_in_view(seen, view, found.position) < _CLEAR_VIEW_M
        ]
        if views:
            scores += [*query.view_scores(pictures, query.region_scores(pictures), np.array(views))]
    return bool(scores) and max(scores) < _GONE_SCORE
