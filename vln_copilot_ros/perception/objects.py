"""Finds objects by their mentions in the views' captions, whichever model wrote those."""

import cmath
from collections.abc import Sequence

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Box, View
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import find_phrase

_BESIDE_RAD = 0.6  # The next view to either side.


def find_objects(views: Sequence[View]) -> tuple[Box, ...]:
    """A box for each kind of object, most mentioned first. It points at the thickest cluster of
    mentions, and is as large as a view, since nothing says where in the view the object is."""
    mentions = {
        name: [view for view in views if mentions_object(view.caption, name)] for name in OBJECTS
    }
    found = sorted(filter(mentions.get, mentions), key=lambda name: -len(mentions[name]))
    return tuple(_box(name, mentions[name]) for name in found)


def asked_for(instruction: str, boxes: Sequence[Box], favourite: str | None) -> Box | None:
    """The box that the instruction mentions; of several, the policy's favourite."""
    named = [box for box in boxes if box.id in OBJECTS and mentions_object(instruction, box.id)]
    return max(named, key=lambda box: box.id == favourite, default=None)


def mentions_object(text: str, name: str) -> bool:
    return any(find_phrase(word + end, text) >= 0 for word in OBJECTS[name] for end in ("", "s"))


def _box(name: str, views: list[View]) -> Box:
    clusters = ([v for v in views if abs(wrap(v.yaw - view.yaw)) < _BESIDE_RAD] for view in views)
    cluster = max(clusters, key=len)
    yaw = cmath.phase(sum(cmath.rect(1, view.yaw) for view in cluster))
    elevation = sum(view.elevation for view in cluster) / len(cluster)
    return Box(name, yaw, elevation, 1.0, 1.0, name)
