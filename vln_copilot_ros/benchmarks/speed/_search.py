"""Times the search of a large map's image embeddings, which are made up."""

import time
from dataclasses import replace
from statistics import median

import numpy as np

from vln_copilot_ros.benchmarks.speed.synthetic_maps import grid_graph, synthetic_observations
from vln_copilot_ros.core.records import DEPTH_GRID, ViewEmbeddings, ViewGeometry
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.perception._image_text import regions
from vln_copilot_ros.perception._image_text.phrases import ROOM_KINDS, THINGS, phrases_of
from vln_copilot_ros.perception._image_text.text_tower import TextTower

LIMIT_MS = 50
_SEARCHES = 20


def time_search(places: int) -> dict[str, float]:
    """Returns the milliseconds of each kind of search, by name. Every search finds something."""
    rooms = _make_rooms(places)
    things = [_time_ms(rooms, Mention(name, thing=name)) for name in THINGS[: _SEARCHES + 1]]
    kinds = [_time_ms(rooms, Mention(name, room=name)) for name in ROOM_KINDS[: _SEARCHES + 1]]
    began = time.perf_counter()
    TextTower(regions.MODEL).embed(
        ["a photo of a red teapot.", "a photo of a red teapot in a room."]
    )
    return {
        "a thing (median)": median(things[1:]),
        "a thing (slowest)": max(things[1:]),
        "a kind of room (median)": median(kinds[1:]),
        "the first thing, which indexes the map": things[0],
        "the first room, which groups the map": kinds[0],
        "embed words that were never asked for before": 1000 * (time.perf_counter() - began),
    }


def _time_ms(rooms: RoomMap, mention: Mention) -> float:
    began = time.perf_counter()
    rooms.find(mention)
    return 1000 * (time.perf_counter() - began)


def _make_rooms(places: int) -> RoomMap:
    """Each place has 12 views with depths. It shows one kind of room, and things of all kinds."""
    phrases = phrases_of(regions.MODEL)
    things, kinds = regions.to_int8(phrases.things), regions.to_int8(phrases.rooms)
    geometry = ViewGeometry((0.0, 0.0, 0.4), 1.0, 0.8, (2.0,) * int(np.prod(DEPTH_GRID)))
    random = np.random.default_rng(0)
    rooms = RoomMap()
    for number, seen in enumerate(synthetic_observations(grid_graph(places), 0).values()):
        shown = random.integers(len(things), size=len(seen.views) // 2).repeat(2)
        vectors = things[shown, None].repeat(regions.REGIONS, axis=1)
        vectors[:, 0] = kinds[number // 5 % len(ROOM_KINDS)]
        embeddings = ViewEmbeddings(regions.encoder_name(regions.MODEL), vectors)
        views = tuple(replace(view, geometry=geometry) for view in seen.views)
        rooms.add(number, replace(seen, views=views, embeddings=embeddings))
    return rooms
