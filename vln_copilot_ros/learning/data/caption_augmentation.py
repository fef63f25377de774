"""BLIP's captions cut down to what the fast captioner could have said."""

import random
import re
from dataclasses import replace
from functools import cache

from vln_copilot_ros.language.vocabulary import OBJECTS, ROOMS, format_caption
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_ROOMS = {room: room for room in ROOMS} | {"office": "home office"}
_THINGS = {word: name for name, words in OBJECTS.items() for word in words}
_PHRASE = re.compile(rf"\b({'|'.join(sorted([*_ROOMS, *_THINGS], key=len, reverse=True))})s?\b")
_BLANK_SHARE = 0.3  # A low camera sees much bare wall.


def augment_captions(scenery: ScanObservations, rng: random.Random) -> ScanObservations:
    def caption(text: str) -> str:
        return _cut_down("" if rng.random() < _BLANK_SHARE else text)

    return {
        place: replace(
            seen, views=tuple(replace(v, caption=caption(v.caption)) for v in seen.views)
        )
        for place, seen in scenery.items()
    }


@cache
def _cut_down(caption: str) -> str:
    phrases = _PHRASE.findall(caption)
    room = next((_ROOMS[phrase] for phrase in phrases if phrase in _ROOMS), None)
    things = dict.fromkeys(_THINGS[phrase] for phrase in phrases if phrase in _THINGS)
    return format_caption(room, list(things)[:2])
