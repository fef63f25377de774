"""Decides what a policy observes in a benchmark, and refuses a mismatch before the run."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.settings import RunSettings
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.worlds.matterport.features import FeatureFile
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec


def choose_observation_spec(
    settings: RunSettings, policy: PolicyInfo, folder: DataFolder, scans: Iterable[str]
) -> ObservationSpec:
    """Returns what the policy is to observe: captions, features or images, and which boxes.

    Raises:
        InputError: The settings do not suit the policy, or one of `scans` lacks a file.
    """
    return replace(_choose_inputs(settings, policy, folder, scans), views=settings.views)


def _choose_inputs(
    settings: RunSettings, policy: PolicyInfo, folder: DataFolder, scans: Iterable[str]
) -> ObservationSpec:
    if settings.images:
        return _choose_images(settings, settings.images, folder, scans)
    with_boxes = settings.task == "reverie" and policy.grounds
    if settings.box_names and (policy.view_width or not with_boxes):
        raise InputError("--box-names is for a policy that reads captions, on REVERIE")
    if not policy.view_width:
        if settings.view_features or settings.object_features:
            raise InputError(f"the policy {policy.name} reads captions, not feature files")
        for scan in scans:
            folder.file(f"captions/{scan}.json")
        if not (with_boxes and (settings.box_names or folder.has_objects())):
            return ObservationSpec()
        return ObservationSpec(annotated_boxes="named" if settings.box_names else "captioned")

    views = open_features(settings.view_features, "--view-features", policy.name, policy.view_width)
    for scan in scans:
        views.check_views(f"{scan}_{place}" for place in folder.building(scan).positions)
    if with_boxes:
        objects = open_features(
            settings.object_features, "--object-features", policy.name, policy.box_width
        )
        return ObservationSpec(views, objects)
    if settings.object_features:
        raise InputError("--object-features is for a policy with a grounding head, on REVERIE")
    return ObservationSpec(views)


def _choose_images(
    settings: RunSettings, images: Path, folder: DataFolder, scans: Iterable[str]
) -> ObservationSpec:
    require_extra("vision", "showing images")
    from vln_copilot_ros.worlds.photos.album import Album

    if settings.view_features or settings.object_features or settings.box_names:
        raise InputError("--images takes the place of feature files and of annotated boxes")
    for scan in scans:
        album = Album(images, scan)
        for place in folder.building(scan).positions:
            album.files(place)
    return ObservationSpec(pictured=True)


def ground_truth_given(senses: ObservationSpec) -> list[str]:
    """Describes the annotations that reach the agent, beyond the graph that every agent has."""
    if senses.object_features is not None:
        return ["annotated boxes, for navigation and grounding"]
    if senses.annotated_boxes == "named":
        return ["annotated boxes and their names, for grounding only"]
    if senses.annotated_boxes == "captioned":
        return ["annotated boxes without their names, for grounding only"]
    return []


def open_features(path: Path | None, option: str, policy: str, width: int) -> FeatureFile:
    """Opens a file of features at least `width` wide. An error names `option` and `policy`."""
    if path is None:
        raise InputError(
            f"the policy {policy} reads features {width} wide; give them with {option}"
        )
    features = FeatureFile(path)
    if features.width < width:
        raise InputError(
            f"the features in {path} are {features.width} wide, and the policy needs {width}"
        )
    return features
