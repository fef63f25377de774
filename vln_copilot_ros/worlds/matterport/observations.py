"""Builds the observation of each place of a scan, from captions, features and boxes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vln_copilot_ros.core.records import Box, Features, Observation, View
from vln_copilot_ros.worlds.matterport._perception_file import add_perception, perception_file
from vln_copilot_ros.worlds.matterport.boxes import describe_boxes
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS
from vln_copilot_ros.worlds.matterport.features import FeatureFile
from vln_copilot_ros.worlds.matterport.folder import DataFolder

ScanObservations = dict[str, Observation]


@dataclass(frozen=True)
class ObservationSpec:
    """What the observations of a Matterport3D world contain.

    Captions are included whenever the folder has them, so that any policy can use a saved map.

    Attributes:
        view_features: The file of the views' image features, if the policy reads them.
        object_features: The file of the boxes and their features.
        annotated_boxes: Without features, take the boxes from REVERIE's files. They are "captioned"
            by perception, or "named" by the annotation, which is ground truth.
        views: 36, or 12 for the level ones alone.
        pictured: Leave the captions empty, for a captioner to fill from real images.
    """

    view_features: FeatureFile | None = None
    object_features: FeatureFile | None = None
    annotated_boxes: Literal["captioned", "named"] | None = None
    views: int = 36
    pictured: bool = False


def load_observations(folder: DataFolder, scan: str, senses: ObservationSpec) -> ScanObservations:
    """Build the observation of each place of a scan, by its id, with the agent facing +x."""
    building = folder.building(scan)
    captioned = not senses.pictured and (senses.view_features is None or folder.has_captions(scan))
    captions = folder.captions(scan) if captioned else {}
    observations = {}
    for place, position in building.positions.items():
        sentences = [view.caption for view in captions[place]] if captioned else [""] * 36
        views = tuple(View(*at, text) for at, text in zip(VIEW_DIRECTIONS, sentences, strict=True))
        boxes, features = _read_features(senses, f"{scan}_{place}")
        if senses.annotated_boxes and features is None:
            named = senses.annotated_boxes == "named"
            boxes = describe_boxes(folder.objects(scan)[place], captions[place], named)
        waypoints = building.waypoints(place)
        observations[place] = Observation(
            place=place,
            position=position,
            yaw=0.0,
            elevation=0.0,
            views=views,
            waypoints=waypoints,
            boxes=boxes,
            features=features,
        )
    if captioned and (path := perception_file(folder.root, scan)).is_file():
        observations = add_perception(path, observations)
    return observations if senses.views == 36 else level_views(observations)


def level_views(scenery: ScanObservations) -> ScanObservations:
    """Keep only each observation's 12 level views, as a camera that cannot tilt would."""
    return {place: _keep_level_views(observation) for place, observation in scenery.items()}


def _keep_level_views(seen: Observation) -> Observation:
    waypoints = tuple(replace(waypoint, view=waypoint.view % 12) for waypoint in seen.waypoints)
    features = seen.features and replace(seen.features, views=seen.features.views[12:24])
    kept = seen.embeddings and replace(seen.embeddings, vectors=seen.embeddings.vectors[12:24])
    views = seen.views[12:24]
    return replace(seen, views=views, waypoints=waypoints, features=features, embeddings=kept)


def _read_features(spec: ObservationSpec, key: str) -> tuple[tuple[Box, ...], Features | None]:
    if spec.view_features is None:
        return (), None
    boxes: tuple[Box, ...] = ()
    rows = np.empty((0, 0), np.float32)
    if spec.object_features is not None:
        boxes, rows = spec.object_features.boxes(key)
    return boxes, Features(spec.view_features.path.stem, spec.view_features.rows(key), rows)
