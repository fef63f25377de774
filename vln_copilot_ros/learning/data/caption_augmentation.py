"""Rewords a scan's captions as the fast captioner or NavGPT would, as augmentation."""

import random
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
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


def with_second_captions(scenery: ScanObservations, path: Path) -> ScanObservations:
    """Return a scan's observations of 36 views, with the captions of one of NavGPT's files.

    It has 8 headings for each place, each with the lines "down: ...", "middle: ..." and
    "top: ...". A view takes the caption of the nearest.
    """
    headings = read_json(path, dict[str, list[str]])
    reworded = {}
    for place, observation in scenery.items():
        lines = [text.splitlines() for text in headings.get(place, ())]
        if [len(levels) for levels in lines] != [3] * 8:
            raise InputError(f"{path} lacks 8 headings of 3 captions each for {place}")
        views = tuple(
            replace(view, caption=lines[round(i % 12 / 1.5) % 8][i // 12].partition(": ")[2])
            for i, view in enumerate(observation.views)
        )
        reworded[place] = replace(observation, views=views)
    return reworded


@cache
def _shorten(caption: str) -> str:
    phrases = _PHRASE.findall(caption)
    room = next((_ROOMS[phrase] for phrase in phrases if phrase in _ROOMS), None)
    objects = dict.fromkeys(_OBJECT_NAMES[phrase] for phrase in phrases if phrase in _OBJECT_NAMES)
    return format_caption(room, list(objects)[:2])
