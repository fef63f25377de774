"""Turns REVERIE's annotated objects into captioned boxes, for a policy that reads captions."""

import math

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Box
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, VIEW_HEIGHT, VIEW_WIDTH
from vln_copilot_ros.worlds.matterport.folder import (
    AnnotatedObject,
    CaptionedView,
    Objects,
    Rectangle,
)

_FOCAL_LENGTH_PX = VIEW_HEIGHT / 2 / math.tan(math.radians(30))
_MIN_OVERLAP = 0.3  # The intersection over union at which a detection's caption is used.


def describe_boxes(objects: Objects, views: list[CaptionedView], named: bool) -> tuple[Box, ...]:
    """Make a box of each object that is visible from a place, the largest first.

    Args:
        objects: The place's annotated objects.
        views: Its 36 captioned views.
        named: Caption each box with its annotated name, which is ground truth. Otherwise it gets
            the caption of the detection that covers it, or else that of its view.
    """
    boxes = (_build_box(key, annotated, views, named) for key, annotated in objects.items())
    return tuple(sorted(boxes, key=lambda box: -box.width * box.height))


def _build_box(
    key: str, annotated: AnnotatedObject, views: list[CaptionedView], named: bool
) -> Box:
    view, (x, y, width, height) = max(
        zip(annotated.views, annotated.rectangles, strict=True),
        key=lambda pair: pair[1][2] * pair[1][3],
    )
    yaw, elevation = VIEW_DIRECTIONS[view]
    yaw -= math.atan2(x + width / 2 - VIEW_WIDTH / 2, _FOCAL_LENGTH_PX)
    elevation -= math.atan2(y + height / 2 - VIEW_HEIGHT / 2, _FOCAL_LENGTH_PX)
    if named:
        caption = annotated.name.replace("#", " ")
    else:
        caption = _detected_caption(annotated, views) or views[view].caption
    return Box(
        id=key,
        yaw=wrap(yaw),
        elevation=elevation,
        width=width / VIEW_WIDTH,
        height=height / VIEW_HEIGHT,
        caption=caption,
    )


def _detected_caption(annotated: AnnotatedObject, views: list[CaptionedView]) -> str | None:
    """The caption of the detection that covers the object best, if any does."""
    overlaps = [
        (_overlap((x, y, x + width, y + height), detection.coordinates), detection.caption)
        for view, (x, y, width, height) in zip(annotated.views, annotated.rectangles, strict=True)
        for detection in views[view].detections
    ]
    overlap, caption = max(overlaps, default=(0.0, ""))
    return caption if overlap >= _MIN_OVERLAP else None


def _overlap(a: Rectangle, b: Rectangle) -> float:
    """Intersection over union of two rectangles given as x1 y1 x2 y2."""
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared / (_area(a) + _area(b) - shared) if shared else 0.0


def _area(corners: Rectangle) -> float:
    return max(corners[2] - corners[0], 0) * max(corners[3] - corners[1], 0)
