"""Moves some of a house's furniture each day, as the people who live there would."""

import math
import random
from dataclasses import replace

from vln_copilot_ros.worlds.house._placing import (
    clearance_around,
    find_space,
    interior,
    is_passable,
    move,
    with_gangway,
)
from vln_copilot_ros.worlds.house.decor import PAIRED
from vln_copilot_ros.worlds.house.plan import FloorPlan, Item, Rectangle, Room

_MOVES_A_DAY = 2
_TRIES = 20  # For each move.
_FITTED_ROOMS = ("kitchen", "bathroom", "laundry room")  # Only their seats are moved.
_SEATS = {piece.name for piece in PAIRED}
_LIGHT_M = 1.0  # What is no longer than this may be left in the middle of the floor.


def rearrange(plan: FloorPlan, day: int) -> FloorPlan:
    """The house on a later day. The moves add up, stay within a room, and bar no way through it."""
    rooms = list(plan.rooms)
    for today in range(plan.day + 1, day + 1):
        rng = random.Random(f"moves {plan.seed}/{today}")
        for _ in range(_MOVES_A_DAY):
            rooms = _move_something(rooms, plan.doorways, rng)
    return replace(plan, rooms=tuple(rooms), day=day)


def _move_something(
    rooms: list[Room], doorways: tuple[Rectangle, ...], rng: random.Random
) -> list[Room]:
    movable = [(room, item) for room in rooms for item in room.items if _is_movable(room, item)]
    for room, item in rng.sample(movable, min(_TRIES, len(movable))):
        group = _group_of(room, item)
        others = [other for other in room.items if other not in group]
        taken = [*map(clearance_around, doorways), *(with_gangway(o).grown(0.1) for o in others)]
        if placed := _place(_as_row(group), room, taken, rng):
            changed = replace(room, items=(*others, *placed))
            if is_passable(changed, doorways):
                return [changed if other is room else other for other in rooms]
    return rooms


def _is_movable(room: Room, item: Item) -> bool:
    if item.elevation or (room.kind in _FITTED_ROOMS and item.name not in _SEATS):
        return False
    return all(other.name != "dining table" for other in _group_of(room, item))


def _group_of(room: Room, item: Item) -> list[Item]:
    """An item, followed by all that stands on it or touches it, and so on."""
    group = [item]
    for member in group:
        group += [
            o for o in room.items if o not in group and o.area.shared(member.area.grown(0.01))
        ]
    return group


def _as_row(group: list[Item]) -> list[Item]:
    """Turn and shift a group so that it runs along +x from the origin, and faces +y."""
    turned = move(group, 0, 0, -round(group[0].yaw / (math.pi / 2)) % 4)
    return move(turned, -min(i.area.x0 for i in turned), -min(i.area.y0 for i in turned), 0)


def _place(row: list[Item], room: Room, taken: list[Rectangle], rng: random.Random) -> list[Item]:
    """Put a row against a wall, or if it is light perhaps anywhere. Empty if there is no space."""
    if max(max(item.area[2:]) for item in row) > _LIGHT_M or rng.random() < 0.5:
        return find_space(row, room, taken, rng)
    x0, y0, x1, y1 = interior(room).grown(-_LIGHT_M)
    placed = move(row, rng.uniform(x0, x1), rng.uniform(y0, y1), rng.randrange(4))
    return [] if any(item.area.shared(area) for item in placed for area in taken) else placed
