"""Gives a furnished house's seats their colours, and puts small things on its tables."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from vln_copilot_ros.worlds.house.decor import PAIRED, TABLETOPS, Piece
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import Item, Rectangle, Room

_TRIES = 20  # Random positions tried for each small thing.
_RIM_M = 0.03  # Is left free around a table's edge.


def paint(rooms: list[Room], palette: Sequence[str], rng: random.Random) -> list[Room]:
    """Give the seats of one name in one room a colour that no other seat has."""
    groups = [
        (room.area, piece.name)
        for piece in PAIRED
        for room in rooms
        if any(item.name == piece.name for item in room.items)
    ]
    colours = dict(zip(groups, rng.sample(palette, len(groups)), strict=True))

    def painted(room: Room) -> Room:
        items = (replace(i, colour=colours.get((room.area, i.name), "")) for i in room.items)
        return replace(room, items=tuple(items))

    return [painted(room) for room in rooms]


def add_small_things(
    rooms: list[Room], pieces: Sequence[Piece], furniture: Furniture, rng: random.Random
) -> list[Room]:
    """Put a different small thing on a table, desk or dresser of each room, while they last."""
    things = rng.sample(pieces, len(pieces))
    dressed = []
    for room in rooms:
        tables = [item for item in room.items if item.model in TABLETOPS]
        fitting = (_put_on(t, thing, room, furniture, rng) for t in tables for thing in things)
        if item := next(filter(None, fitting), None):
            things = [thing for thing in things if thing.name != item.name]
        dressed.append(replace(room, items=(*room.items, item)) if item else room)
    return dressed


def _put_on(
    table: Item, thing: Piece, room: Room, furniture: Furniture, rng: random.Random
) -> Item | None:
    """Stand a thing on the side that is towards the room's middle, where a low camera sees it."""
    model = rng.choice(thing.models)
    width, depth, _ = furniture.size(model)
    x, y = (a - b for a, b in zip(room.area.centre, table.area.centre, strict=True))
    quarters = round(math.atan2(y, x) / (math.pi / 2)) - 1
    size = (depth, width) if quarters % 2 else (width, depth)
    top = table.area.grown(-_RIM_M)
    others = [item.area.grown(0.05) for item in room.items if item is not table]
    spots = (
        Rectangle.around(rng.uniform(top.x0, top.x1), rng.uniform(top.y0, top.y1), *size)
        for _ in range(_TRIES * _TRIES)
    )
    free = [s for s in spots if top.shared(s) == s and not any(map(s.shared, others))][:_TRIES]
    if not free:
        return None
    area = min(free, key=lambda spot: math.dist(spot.centre, room.area.centre))
    return Item(model, thing.name, area, furniture.size(table.model)[2], quarters * math.pi / 2)
