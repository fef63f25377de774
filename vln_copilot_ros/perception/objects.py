"""Finds objects by their mentions in the views' captions, whichever model wrote those."""

import cmath
from collections.abc import Sequence

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Box, View
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import find_phrase

_CLUSTER_RAD = 0.6  # Takes in the next view to either side, since views are 30 degrees apart.


def find_objects(views: Sequence[View]) -> tuple[Box, ...]:
    """Returns a box for each kind of object that the captions mention, most mentioned first.

    A box points at the largest cluster of neighbouring views that mention the object. It is as
    large as a view, since a caption does not say where in the view the object is.
    """
    mentions = {
        name: [view for view in views if mentions_object(view.caption, name)] for name in OBJECTS
    }
    found = sorted(filter(mentions.get, mentions), key=lambda name: -len(mentions[name]))
    return tuple(_locate(name, mentions[name]) for name in found)


def asked_for(instruction: str, boxes: Sequence[Box], favourite: str | None) -> Box | None:
    """Returns the box of an object that the instruction mentions, or None.

    Of several, it prefers the one whose id is `favourite`, which is the policy's choice.
    """
    named = [box for box in boxes if box.id in OBJECTS and mentions_object(instruction, box.id)]
    return max(named, key=lambda box: box.id == favourite, default=None)


def mentions_object(text: str, name: str) -> bool:
    """Returns whether the text has a word for the object `name`, which is a key of OBJECTS."""
    return any(find_phrase(word + end, text) >= 0 for word in OBJECTS[name] for end in ("", "s"))


def _locate(name: str, views: list[View]) -> Box:
    clusters = ([v for v in views if abs(wrap(v.yaw - view.yaw)) < _CLUSTER_RAD] for view in views)
    cluster = max(clusters, key=len)
    yaw = cmath.phase(sum(cmath.rect(1, view.yaw) for view in cluster))
    elevation = sum(view.elevation for view in cluster) / len(cluster)
    return Box(id=name, yaw=yaw, elevation=elevation, width=1.0, height=1.0, caption=name)
