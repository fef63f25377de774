"""Small made flats, observed as a graph world would: a view along an edge shows its far end."""

import math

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


def mapped(*ids, places=PLACES, edges=EDGES):
    rooms = RoomMap()
    for number, id in enumerate(ids or places):
        rooms.add(number, observe(id, places, edges))
    return rooms
