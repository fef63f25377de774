"""What can be seen from each place of a building."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vln_copilot_ros.core.records import Box, Features, Observation, View
from vln_copilot_ros.worlds.matterport.boxes import describe_boxes
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS
from vln_copilot_ros.worlds.matterport.features import FeatureFile
from vln_copilot_ros.worlds.matterport.folder import DataFolder

ScanObservations = dict[str, Observation]


@dataclass(frozen=True)
class ObservationSpec:
    """What the world serves.

    Captions come whenever the folder has them, so that any policy can use a saved map.
    Boxes come from `object_features` or, as `annotated_boxes` says, from REVERIE's files.
    A `pictured` world leaves its captions empty, for a captioner to fill.
    """

    view_features: FeatureFile | None = None
    object_features: FeatureFile | None = None
    annotated_boxes: Literal["captioned", "named"] | None = None
    views: int = 36
    pictured: bool = False


def load_observations(folder: DataFolder, scan: str, senses: ObservationSpec) -> ScanObservations:
    """An observation for each place, made while facing along +x."""
    building = folder.building(scan)
    captioned = not senses.pictured and (senses.view_features is None or folder.has_captions(scan))
    captions = folder.captions(scan) if captioned else {}
    scenery = {}
    for place, position in building.positions.items():
        sentences = [view.caption for view in captions[place]] if captioned else [""] * 36
        views = tuple(View(*at, text) for at, text in zip(VIEW_DIRECTIONS, sentences, strict=True))
        boxes, features = _published(senses, f"{scan}_{place}")
        if senses.annotated_boxes and features is None:
            named = senses.annotated_boxes == "named"
            boxes = describe_boxes(folder.objects(scan)[place], captions[place], named)
        waypoints = building.waypoints(place)
        scenery[place] = Observation(place, position, 0.0, 0.0, views, waypoints, boxes, features)
    return scenery if senses.views == 36 else level_views(scenery)


def level_views(scenery: ScanObservations) -> ScanObservations:
    """As a camera that cannot tilt would see it."""
    return {place: _level(observation) for place, observation in scenery.items()}


def _level(seen: Observation) -> Observation:
    waypoints = tuple(replace(waypoint, view=waypoint.view % 12) for waypoint in seen.waypoints)
    features = seen.features and replace(seen.features, views=seen.features.views[12:24])
    return replace(seen, views=seen.views[12:24], waypoints=waypoints, features=features)


def _published(senses: ObservationSpec, key: str) -> tuple[tuple[Box, ...], Features | None]:
    if senses.view_features is None:
        return (), None
    boxes: tuple[Box, ...] = ()
    rows = np.empty((0, 0), np.float32)
    if senses.object_features is not None:
        boxes, rows = senses.object_features.boxes(key)
    return boxes, Features(senses.view_features.path.stem, senses.view_features.rows(key), rows)
