"""Finds space for furniture in a room, and checks that the room can still be crossed."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import label

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.house.plan import WALL_M, Item, Rectangle, Room

_BEFORE_DOORS_M = 0.9  # No furniture stands this near a doorway, on either side.
_TRIES = 60  # Random positions tried for each row of furniture.
_GANGWAY_M = 0.8  # An added seat leaves this much floor free before itself and the others.
_PASSAGE_M = 0.7  # A way between furniture is at least as wide as the narrowest door.
_UNDER_M = 0.7  # Every robot passes under what hangs this high.
_CELL_M = 0.05


def find_space(
    row: list[Item], room: Room, taken: list[Rectangle], rng: random.Random
) -> list[Item]:
    """Move a row to a free stretch of wall. The list is empty if none is found."""
    inside = interior(room)
    for _ in range(_TRIES):
        placed = _put_against_wall(row, inside, rng)
        if all(
            inside.grown(1e-3).shared(item.area) == item.area
            and not any(item.area.shared(area) for area in taken)
            for item in placed
        ):
            return placed
    return []


def with_gangway(item: Item) -> Rectangle:
    """The item's footprint, and the floor before it."""
    x, y = -_GANGWAY_M * math.sin(item.yaw), _GANGWAY_M * math.cos(item.yaw)
    x0, y0, x1, y1 = item.area
    return Rectangle(x0 + min(x, 0), y0 + min(y, 0), x1 + max(x, 0), y1 + max(y, 0))


def interior(room: Room) -> Rectangle:
    return room.area.grown(-WALL_M - 0.02)


def clearance_around(doorway: Rectangle) -> Rectangle:
    """The area around a doorway that is kept clear."""
    sides = (side + 0.2 if side > 0.5 else 2 * _BEFORE_DOORS_M for side in doorway.size)
    return Rectangle.around(*doorway.centre, *sides)


def _put_against_wall(row: list[Item], inside: Rectangle, rng: random.Random) -> list[Item]:
    wall = rng.randrange(4)
    spare = inside.size[wall % 2] - max(item.area.x1 for item in row)
    return move(move(row, rng.uniform(0, spare), 0, 0), *inside.corners[wall], wall)


def move(items: list[Item], x: float, y: float, quarters: int) -> list[Item]:
    """Rotate items about the origin by quarter turns, then shift them by x and y."""
    moved = []
    for item in items:
        centre = complex(*item.area.centre) * 1j**quarters + complex(x, y)
        size = item.area.size[::-1] if quarters % 2 else item.area.size
        area = Rectangle.around(centre.real, centre.imag, *size)
        moved.append(replace(item, area=area, yaw=item.yaw + quarters * math.pi / 2))
    return moved


def is_passable(room: Room, doorways: Sequence[Rectangle]) -> bool:
    """Whether a passage joins all of a room's doorways to most of its free floor."""
    floor = room.area.grown(-WALL_M - _PASSAGE_M / 2)
    x, y = np.meshgrid(
        np.arange(floor.x0, floor.x1, _CELL_M), np.arange(floor.y0, floor.y1, _CELL_M)
    )

    def covers(area: Rectangle) -> Array:
        return np.asarray((area.x0 < x) & (x < area.x1) & (area.y0 < y) & (y < area.y1))

    free = np.ones(x.shape, bool)
    for item in room.items:
        if item.elevation < _UNDER_M:
            free &= ~covers(item.area.grown(_PASSAGE_M / 2))
    parts = label(free)[0]
    main = parts == np.bincount(parts[free], minlength=2)[1:].argmax() + 1
    entries = [clearance_around(doorway) for doorway in doorways if doorway.shared(room.area)]
    return main.sum() > 0.8 * free.sum() and all(main[covers(area)].any() for area in entries)
