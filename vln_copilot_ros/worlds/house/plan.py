"""A house's floor plan. It is ground truth, which only the simulator and the scoring may read."""

import math
from dataclasses import dataclass
from typing import NamedTuple

WALL_M = 0.06  # Each room has its own walls, so two rooms are twice this apart.
CEILING_M = 2.5
DOOR_HEIGHT_M = 2.05


class Rectangle(NamedTuple):
    """An axis-aligned rectangle from (x0, y0) to (x1, y1), in metres in the house's frame."""

    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, x: float, y: float, width: float, depth: float) -> "Rectangle":
        """Make one from its centre and its size."""
        return cls(x - width / 2, y - depth / 2, x + width / 2, y + depth / 2)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.x1 - self.x0, self.y1 - self.y0

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [(self.x0, self.y0), (self.x1, self.y0), (self.x1, self.y1), (self.x0, self.y1)]

    def grown(self, margin: float) -> "Rectangle":
        """A copy with each side moved outwards by `margin`."""
        return Rectangle(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def shared(self, other: "Rectangle") -> "Rectangle | None":
        """The intersection of the two, or None if it has no area."""
        both = Rectangle(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return both if min(both.size) > 1e-6 else None

    def distance(self, x: float, y: float) -> float:
        """The distance to a point, which is zero inside."""
        return math.hypot(max(self.x0 - x, 0, x - self.x1), max(self.y0 - y, 0, y - self.y1))


@dataclass(frozen=True)
class Item:
    """A piece of furniture in its place.

    Attributes:
        model: Its id in `Furniture`.
        name: The word by which an instruction may ask for it. Empty if none may.
        area: Its footprint.
        elevation: The height of its underside, in metres.
        yaw: In radians. Its front faces a quarter turn counter-clockwise from this.
        colour: The key in `decor.COLOURS` of its paint. Empty if it has its model's own colours.
    """

    model: str
    name: str
    area: Rectangle
    elevation: float
    yaw: float
    colour: str = ""


@dataclass(frozen=True)
class Room:
    """A room: its kind, such as "kitchen", its area including its walls, and its furniture."""

    kind: str
    area: Rectangle
    items: tuple[Item, ...]


@dataclass(frozen=True)
class FloorPlan:
    """A house as it is on one day.

    Attributes:
        seed: From which it was drawn.
        rooms: The first is a hallway.
        doorways: The gaps in the walls.
        doors: Those of the doorways that have a door, which is shut now and then.
        people: How many walk about.
        day: How many days of moving the furniture have passed.
    """

    seed: int
    rooms: tuple[Room, ...]
    doorways: tuple[Rectangle, ...]
    doors: tuple[Rectangle, ...] = ()
    people: int = 0
    day: int = 0

    @property
    def bounds(self) -> Rectangle:
        """The smallest rectangle that holds every room."""
        x0, y0, x1, y1 = zip(*(room.area for room in self.rooms), strict=True)
        return Rectangle(min(x0), min(y0), max(x1), max(y1))

    def room_at(self, x: float, y: float) -> Room:
        """The room that holds a point, or else the nearest."""
        return min(self.rooms, key=lambda room: room.area.distance(x, y))

    def walls(self, room: Room) -> list[Rectangle]:
        """The room's four walls, in pieces between its doorways."""
        x0, y0, x1, y1 = room.area
        pieces = [
            Rectangle(x0, y0, x1, y0 + WALL_M),
            Rectangle(x0, y1 - WALL_M, x1, y1),
            Rectangle(x0, y0, x0 + WALL_M, y1),
            Rectangle(x1 - WALL_M, y0, x1, y1),
        ]
        for doorway in self.doorways:
            pieces = [part for piece in pieces for part in _cut_doorway(piece, doorway)]
        return pieces


def _cut_doorway(wall: Rectangle, doorway: Rectangle) -> list[Rectangle]:
    if not wall.shared(doorway):
        return [wall]
    if wall.size[0] > wall.size[1]:
        return [wall._replace(x1=doorway.x0), wall._replace(x0=doorway.x1)]
    return [wall._replace(y1=doorway.y0), wall._replace(y0=doorway.y1)]
