"""Judges a robot's pictures by what its other sensors say: where it was, and what is near."""

from contextlib import suppress

import numpy as np

from vln_copilot_ros.core.errors import InputError, WorldError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._camera_geometry import make_upright
from vln_copilot_ros.perception._picture_faults import (
    PictureFault,
    Sketch,
    has_moved,
    must_show_edges,
)
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.robot.sensors import Sensors
from vln_copilot_ros.robot.settings import LookSettings


def find_fault(
    settings: LookSettings, sensors: Sensors, image: CameraImage, pose: Array
) -> PictureFault:
    """Returns what is wrong with a picture that has just come, given its odom_from_camera."""
    sketch = Sketch(image.pixels())
    earlier = _find_earlier(sensors, pose)
    remember(sensors, image, pose)
    if fault := sketch.exposure_fault:
        return fault
    if sketch.is_blank:
        return "covered" if _must_show_edges(settings, sensors, image, pose) else ""
    with suppress(InputError):  # The earlier one may be damaged.
        if earlier and sketch.repeats(Sketch(earlier.pixels())):
            return "frozen"
    return ""


def find_present_fault(settings: LookSettings, sensors: Sensors) -> PictureFault:
    """Returns what is wrong with the latest picture. With no readable one, it finds nothing."""
    try:
        image, pose = sensors.newest(settings.camera_topic, sensors.pictures)
        return find_fault(settings, sensors, image, pose)
    except (WorldError, InputError):
        return ""


def remember(sensors: Sensors, image: CameraImage, pose: Array) -> None:
    """Keeps a picture, without decoding it, by which to tell later that the camera has frozen."""
    kept = sensors.earlier_pictures
    if not kept or has_moved(kept[-1][1], pose):
        kept.append((image, pose))


def _find_earlier(sensors: Sensors, pose: Array) -> CameraImage | None:
    moved = (image for image, at in reversed(sensors.earlier_pictures) if has_moved(at, pose))
    return next(moved, None)


def _must_show_edges(
    settings: LookSettings, sensors: Sensors, image: CameraImage, pose: Array
) -> bool:
    if settings.camera == "equirectangular":
        return True
    upright, level = make_upright(image, pose)
    try:
        hits = np.vstack([sensors.sweep(topic).hits for topic in settings.range_topics])
    except WorldError:
        return False
    return upright.lens is not None and must_show_edges(upright.lens, level, hits)
