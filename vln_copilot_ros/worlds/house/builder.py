"""Draws a house from a seed: its rooms, and their furniture."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from vln_copilot_ros.worlds.house._dressing import add_small_things, paint
from vln_copilot_ros.worlds.house._layouts import draw_varied_layout
from vln_copilot_ros.worlds.house._placing import (
    clearance_around,
    find_space,
    interior,
    is_passable,
    move,
    with_gangway,
)
from vln_copilot_ros.worlds.house.decor import (
    DECORS,
    OTHER_ROOMS,
    PAIRED,
    USUAL_ROOMS,
    Piece,
    dressing_of,
)
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import WALL_M, FloorPlan, Item, Rectangle, Room

_DOOR_M = (0.9, 1.1)  # The range of a doorway's width.
_SEAT_TRIES = 6
_ROOM_TRIES = 8  # A varied house's room is furnished anew so often, before its layout is given up.


def build_plan(seed: int, furniture: Furniture, layout: str = "hallway") -> FloorPlan:
    """Draw the house of a seed. Seats come in pairs of two colours, and small things are on tables.

    Args:
        seed: Chooses the rooms and the furniture.
        furniture: The models to choose from.
        layout: "hallway" has six or seven rooms that all open on one, and some on their neighbour.
            "varied" has loops, rooms behind rooms, two rooms of a kind and narrow doors.
    """
    if layout == "varied":
        return _build_varied(seed, furniture)
    rng = random.Random(f"house {seed}")
    kinds = [*USUAL_ROOMS, *rng.sample(OTHER_ROOMS, rng.choice((1, 2)))]
    rng.shuffle(kinds)
    half = rng.uniform(*DECORS["hallway"].width_m) / 2
    south = _draw_rooms(kinds[:3], -half - rng.uniform(3.8, 4.4), -half, rng)
    north = _draw_rooms(kinds[3:], half, half + rng.uniform(3.8, 4.4), rng)
    hallway = Rectangle(0, -half, max(south[-1].area.x1, north[-1].area.x1), half)

    doorways = []
    for side, y in ((south, -half), (north, half)):
        for room in side:
            x = rng.uniform(room.area.x0 + 0.8, room.area.x1 - 0.8)
            doorways.append(Rectangle.around(x, y, rng.uniform(*_DOOR_M), 2 * WALL_M))
        for left, right in pairwise(side):
            if not {left.kind, right.kind} & {"bathroom", "laundry room"} and rng.random() < 0.4:
                y_door = rng.uniform(left.area.y0 + 0.8, left.area.y1 - 0.8)
                width = rng.uniform(*_DOOR_M)
                doorways.append(Rectangle.around(left.area.x1, y_door, 2 * WALL_M, width))
    rooms = [Room("hallway", hallway, ()), *south, *north]
    rooms = [_furnish(room, doorways, furniture, rng) for room in rooms]
    return _finish(seed, rooms, doorways, furniture, rng)


def _build_varied(seed: int, furniture: Furniture) -> FloorPlan:
    """Draw houses until one has its main furniture in each room, and a way through them all."""
    rng = random.Random(f"varied house {seed}")
    while True:
        bare, doorways = draw_varied_layout(rng)
        rooms = []
        for room in bare:
            tries = (_furnish(room, doorways, furniture, rng) for _ in range(_ROOM_TRIES))
            fitting = (r for r in tries if _has_main_pieces(r) and is_passable(r, doorways))
            if (furnished := next(fitting, None)) is None:
                break
            rooms.append(furnished)
        else:
            plan = _finish(seed, rooms, doorways, furniture, rng)
            if all(is_passable(room, doorways) for room in plan.rooms):
                return plan


def _has_main_pieces(room: Room) -> bool:
    """Whether a room has the first two rows of its decor, by which a person would know its kind."""
    models = {item.model for item in room.items}
    return all(models.intersection(row[0].models) for row in DECORS[room.kind].rows[:2])


def _finish(
    seed: int,
    rooms: list[Room],
    doorways: list[Rectangle],
    furniture: Furniture,
    rng: random.Random,
) -> FloorPlan:
    """Complete the pairs of seats, paint them, and add the small things."""
    for piece in PAIRED:
        rooms = _complete_pair(rooms, piece, doorways, furniture, rng)
    dressing = dressing_of(seed)
    rooms = paint(rooms, dressing.colours, rng)
    rooms = add_small_things(rooms, dressing.small_things, furniture, rng)
    return FloorPlan(seed, tuple(rooms), tuple(doorways))


def _draw_rooms(kinds: list[str], y0: float, y1: float, rng: random.Random) -> list[Room]:
    rooms: list[Room] = []
    for kind in kinds:
        x = rooms[-1].area.x1 if rooms else 0.0
        rooms.append(Room(kind, Rectangle(x, y0, x + rng.uniform(*DECORS[kind].width_m), y1), ()))
    return rooms


def _furnish(
    room: Room, doorways: list[Rectangle], furniture: Furniture, rng: random.Random
) -> Room:
    """Furnish a room. A row of furniture that finds no space is left out."""
    decor = DECORS[room.kind]
    taken = [clearance_around(doorway) for doorway in doorways]
    items: list[Item] = []
    if decor.table:
        items += move(_lay_table(decor.table, furniture, rng), *interior(room).centre, quarters=0)
        taken += [item.area.grown(0.3) for item in items]
    for pieces in decor.rows:
        placed = find_space(_line_up(pieces, furniture, rng), room, taken, rng)
        items += placed
        taken += [item.area.grown(0.15) for item in placed]
    return replace(room, items=tuple(items))


def _complete_pair(
    rooms: list[Room],
    piece: Piece,
    doorways: list[Rectangle],
    furniture: Furniture,
    rng: random.Random,
) -> list[Room]:
    """Add a piece to rooms that have space for it, until two rooms have one."""
    rooms = list(rooms)
    for number in (n for kind in PAIRED[piece] for n, r in enumerate(rooms) if r.kind == kind):
        room = rooms[number]
        holders = [r for r in rooms if any(i.name == piece.name for i in r.items)]
        if len(holders) < 2 and room not in holders:
            added = _add_seat(room, piece, doorways, furniture, rng)
            rooms[number] = replace(room, items=(*room.items, *added))
    return rooms


def _add_seat(
    room: Room, piece: Piece, doorways: list[Rectangle], furniture: Furniture, rng: random.Random
) -> list[Item]:
    """Find a seat a stretch of wall where it bars no way. The list is empty if there is none."""
    taken = [clearance_around(doorway) for doorway in doorways]
    taken += [with_gangway(item).grown(0.1) for item in room.items]
    for _ in range(_SEAT_TRIES):
        for seat in find_space(_line_up((piece,), furniture, rng), room, taken, rng):
            if not any(with_gangway(seat).shared(item.area) for item in room.items):
                return [seat]
    return []


def _line_up(pieces: tuple[Piece, ...], furniture: Furniture, rng: random.Random) -> list[Item]:
    """Line up pieces along +x from the origin, with their backs on the x axis."""
    items = []
    x = 0.0
    models = {piece: rng.choice(piece.models) for piece in pieces}
    for piece in pieces:
        width, depth, height = furniture.size(models[piece])
        area = Rectangle(x, 0, x + width, depth)
        items.append(Item(models[piece], piece.name, area, piece.elevation, 0))
        items += _companions(piece, area, height, furniture, rng)
        x += width
    return items


def _companions(
    piece: Piece, area: Rectangle, height: float, furniture: Furniture, rng: random.Random
) -> Iterator[Item]:
    for other in filter(None, (piece.on_top, piece.above, piece.facing)):
        model = rng.choice(other.models)
        width, depth, _ = furniture.size(model)
        if other is piece.on_top:
            y = max(area.centre[1], depth / 2)
            elevation = height
            yaw = 0.0
        elif other is piece.above:
            y = depth / 2
            elevation = other.elevation
            yaw = 0.0
        else:
            y = area.y1 + 0.2 + depth / 2
            elevation = 0.0
            yaw = math.pi
        footprint = Rectangle.around(area.centre[0], y, width, depth)
        yield Item(model, other.name, footprint, elevation, yaw)


def _lay_table(table: Piece, furniture: Furniture, rng: random.Random) -> list[Item]:
    """Set a table on the origin, with two chairs tucked in on each long side."""
    model = rng.choice(table.models)
    width, depth, height = furniture.size(model)
    items = [Item(model, table.name, Rectangle.around(0, 0, width, depth), 0, 0)]
    if table.on_top:
        bowl = rng.choice(table.on_top.models)
        area = Rectangle.around(0, 0, *furniture.size(bowl)[:2])
        items.append(Item(bowl, table.on_top.name, area, height, 0))
    if table.facing:
        chair = rng.choice(table.facing.models)
        for x in (-width / 4.5, width / 4.5):
            for y, yaw in ((-depth / 2, 0), (depth / 2, math.pi)):
                area = Rectangle.around(x, y, *furniture.size(chair)[:2])
                items.append(Item(chair, table.facing.name, area, 0, yaw))
    return items
