"""Shortens BLIP's captions to what the fast captioner could have written, as augmentation."""

import random
import re
from dataclasses import replace
from functools import cache

from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS, format_caption
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_ROOMS = {room: room for room in ROOMS} | {"office": "home office"}
_OBJECT_NAMES = {word: name for name, words in OBJECTS.items() for word in words}
_PHRASE = re.compile(
    rf"\b({'|'.join(sorted([*_ROOMS, *_OBJECT_NAMES], key=len, reverse=True))})s?\b"
)
_BLANK_FRACTION = 0.3  # A low camera sees much bare wall.


def augment_captions(scenery: ScanObservations, rng: random.Random) -> ScanObservations:
    """Return a scan's observations with each caption reduced to a room and up to two objects.

    A random fraction of the captions names neither.
    """

    def caption(text: str) -> str:
        return _shorten("" if rng.random() < _BLANK_FRACTION else text)

    return {
        place: replace(
            observation,
            views=tuple(replace(v, caption=caption(v.caption)) for v in observation.views),
        )
        for place, observation in scenery.items()
    }


@cache
def _shorten(caption: str) -> str:
    phrases = _PHRASE.findall(caption)
    room = next((_ROOMS[phrase] for phrase in phrases if phrase in _ROOMS), None)
    objects = dict.fromkeys(_OBJECT_NAMES[phrase] for phrase in phrases if phrase in _OBJECT_NAMES)
    return format_caption(room, list(objects)[:2])
