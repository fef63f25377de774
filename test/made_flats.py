"""Small made flats, observed as a graph world would: a view along an edge shows its far end."""

import math
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.records import Observation, View, Waypoint
from vln_copilot_ros.memory.rooms import RoomMap

HALL = "a hallway with a tiled floor"
PLACES = {
    "hall0": (0, 0, HALL),
    "hall1": (0, 3, HALL),
    "hall2": (0, 6, "a hallway with a clock"),
    "hall3": (0, 9, HALL),
    "kitchen": (-3, 0, "a kitchen with a stove and a sink"),
    "dining": (-6, 0, "a dining room with a table and chairs"),
    "music": (3, 3, "a bedroom with a bed and a piano"),
    "bath1": (-3, 3, "a bathroom with a toilet and a sink"),
    "lounge": (3, 6, "a living room with a red couch and two televisions"),
    "spare": (-3, 6, "a bedroom with a bed and a blue sofa"),
    "baby": (3, 9, "a room with a crib"),
    "bath2": (6, 9, "a bathroom with a toilet and a sink"),
    "porch": (0, 12, "a front door with a window"),
}
EDGES = (
    "hall0 hall1, hall1 hall2, hall2 hall3, hall0 kitchen, kitchen dining, hall1 music, "
    "hall1 bath1, hall2 lounge, hall2 spare, hall3 baby, baby bath2, hall3 porch"
)


def observe(id, places=PLACES, edges=EDGES):
    x, y, own = places[id]
    pairs = [edge.split() for edge in edges.split(",")]
    captions = [own] * 12
    waypoints = []
    for other in [b if a == id else a for a, b in pairs if id in (a, b)]:
        far_x, far_y, caption = places[other]
        view = round(math.atan2(far_y - y, far_x - x) / math.tau * 12) % 12
        captions[view] = caption
        waypoints.append(Waypoint(other, (far_x, far_y, 0), view))
    views = tuple(View(i * math.tau / 12, 0, caption) for i, caption in enumerate(captions))
    return Observation(id, (x, y, 0), 0, 0, views, tuple(waypoints))


def measure_ranges(x, y, walls):
    """The metres to the nearest of `walls`, each (x0, y0, x1, y1), on each degree of yaw."""
    angles = np.radians(np.arange(360))[:, None]
    x0, y0, x1, y1 = np.array(walls, float).T
    with np.errstate(divide="ignore", invalid="ignore"):
        cross = np.cos(angles) * (y1 - y0) - np.sin(angles) * (x1 - x0)
        metres = ((x0 - x) * (y1 - y0) - (y0 - y) * (x1 - x0)) / cross
        along = ((x0 - x) * np.sin(angles) - (y0 - y) * np.cos(angles)) / cross
    hit = (metres > 0) & (along >= -1e-9) & (along <= 1 + 1e-9)
    return tuple(np.where(hit, metres, np.inf).min(axis=1).tolist())


def two_rooms(left, right):
    """A robot's observations of two rooms of 4 m by 4 m, with a doorway at (4, 2) between."""
    walls = [(0, 0, 8, 0), (8, 0, 8, 4), (8, 4, 0, 4), (0, 4, 0, 0), (4, 0, 4, 1.6), (4, 2.4, 4, 4)]
    places = {f"x{x}": (x, 2, "a room with a white wall") for x in (1, 3, 5, 7)}
    return [
        replace(
            observe(id, places, "x1 x3, x3 x5, x5 x7"),
            caption=left if x < 4 else right,
            ranges=measure_ranges(x, y, walls),
        )
        for id, (x, y, _) in places.items()
    ]


def mapped(*ids, places=PLACES, edges=EDGES):
    rooms = RoomMap()
    for number, id in enumerate(ids or places):
        rooms.add(number, observe(id, places, edges))
    return rooms
