"""Draws the rooms and doorways of a varied house, by slicing a rectangle again and again."""

import math
import random
from itertools import combinations
from statistics import fmean

from vln_copilot_ros.worlds.house.decor import DECORS, OTHER_ROOMS, USUAL_ROOMS
from vln_copilot_ros.worlds.house.plan import WALL_M, Rectangle, Room

NARROW_DOOR_M = 0.7
_DOORS_M = (NARROW_DOOR_M, NARROW_DOOR_M, 0.8, 0.9)
_JAMB_M = 0.25  # The least wall between a doorway and a corner.
_HALLWAY_M = (1.2, 1.7)
_DEPTH_M = 4.1  # A room's area is this times the usual width of its kind.
_MIN_SIDE_M = 2.5
_TWINS = ("bedroom", "bathroom")  # A house has a second of one of these, or of both.
_DEAD_ENDS = ("bathroom", "laundry room")  # No way leads through these.


def draw_varied_layout(rng: random.Random) -> tuple[list[Room], list[Rectangle]]:
    """Draw one or two hallways, which come first, seven to nine bare rooms, and their doorways.

    There are two rooms of a kind, one to three loops, and at least one door of `NARROW_DOOR_M`.
    """
    while True:
        rooms = _draw_rooms(rng)
        if all(min(room.area.size) > _MIN_SIDE_M for room in rooms if room.kind != "hallway"):
            doorways = _draw_doorways(rooms, rng)
            is_narrow = any(math.isclose(max(d.size), NARROW_DOOR_M) for d in doorways)
            if len(doorways) >= len(rooms) and is_narrow:
                return rooms, doorways


def _draw_rooms(rng: random.Random) -> list[Room]:
    """A hallway with rooms on both sides, and across its end a wing, which may have one too."""
    kinds = [*USUAL_ROOMS, *rng.sample(_TWINS, rng.randint(1, 2))]
    kinds += rng.sample(OTHER_ROOMS, rng.randint(1, 2))
    rng.shuffle(kinds)
    wing = [kinds.pop() for _ in range(rng.randint(2, 3))]
    cut = rng.randint(2, len(kinds) - 2)
    south, north = kinds[:cut], kinds[cut:]
    length = rng.uniform(0.9, 1.7) * math.sqrt(_area(kinds))
    half = rng.uniform(*_HALLWAY_M) / 2
    y0, y1 = -half - _area(south) / length, half + _area(north) / length
    rooms = [Room("hallway", Rectangle(0, -half, length, half), ())]
    x = length + rng.choice((0, rng.uniform(*_HALLWAY_M)))
    if x > length:
        rooms.append(Room("hallway", Rectangle(length, y0, x, y1), ()))
    start = rng.uniform(y0, y0 / 2)
    end = rng.uniform(y1 / 2, y1)
    return [
        *rooms,
        *_slice(Rectangle(0, y0, length, -half), south, rng),
        *_slice(Rectangle(0, half, length, y1), north, rng),
        *_slice(Rectangle(x, start, x + _area(wing) / (end - start), end), wing, rng),
    ]


def _area(kinds: list[str]) -> float:
    return _DEPTH_M * sum(fmean(DECORS[kind].width_m) for kind in kinds)


def _slice(area: Rectangle, kinds: list[str], rng: random.Random) -> list[Room]:
    """Share an area among rooms, by cutting across its longer side."""
    if len(kinds) == 1:
        return [Room(kinds[0], area, ())]
    cut = rng.randrange(1, len(kinds))
    share = _area(kinds[:cut]) / _area(kinds)
    width, depth = area.size
    if width > depth:
        x = area.x0 + share * width
        first, second = area._replace(x1=x), area._replace(x0=x)
    else:
        y = area.y0 + share * depth
        first, second = area._replace(y1=y), area._replace(y0=y)
    return _slice(first, kinds[:cut], rng) + _slice(second, kinds[cut:], rng)


def _draw_doorways(rooms: list[Room], rng: random.Random) -> list[Rectangle]:
    """Join the rooms as a tree from the hallway, and then add loops. Empty if they cannot be."""
    possible = {
        pair: doorway for pair in combinations(rooms, 2) if (doorway := _draw_doorway(*pair, rng))
    }
    joined = {rooms[0]}
    doorways = []
    while len(joined) < len(rooms):
        onward = [
            pair
            for pair in possible
            if len(inner := joined.intersection(pair)) == 1 and inner.pop().kind not in _DEAD_ENDS
        ]
        if not onward:
            return []
        weights = [1 + 5 * sum(room.kind == "hallway" for room in pair) ** 4 for pair in onward]
        (pair,) = rng.choices(onward, weights)
        joined.update(pair)
        doorways.append(possible.pop(pair))
    loops = [d for pair, d in possible.items() if all(r.kind not in _DEAD_ENDS for r in pair)]
    return doorways + rng.sample(loops, min(rng.randint(1, 3), len(loops)))


def _draw_doorway(a: Room, b: Room, rng: random.Random) -> Rectangle | None:
    """A doorway in the wall that two rooms share, if that is long enough for one."""
    wall = a.area.grown(WALL_M).shared(b.area.grown(WALL_M))
    if wall is None:
        return None
    length = max(wall.size) - 2 * WALL_M
    are_hallways = a.kind == b.kind == "hallway"
    width = length - 4 * WALL_M if are_hallways else rng.choice(_DOORS_M)
    play = 0 if are_hallways else (length - width) / 2 - _JAMB_M
    if play < 0:
        return None
    x, y = wall.centre
    shift = rng.uniform(-play, play)
    if wall.size[0] > wall.size[1]:
        return Rectangle.around(x + shift, y, width, 2 * WALL_M)
    return Rectangle.around(x, y + shift, 2 * WALL_M, width)
