"""The kind of room that each viewpoint lies in. These are annotations: no agent is shown them."""

from collections.abc import Collection

import networkx as nx

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.worlds.matterport.folder import DataFolder

# Each kind, and the lines of region_label.txt (from 0) that it covers.
_CLASSES = {
    "bathroom": (0, 18),
    "bedroom": (1,),
    "closet": (2,),
    "dining room": (3,),
    "entryway": (4,),
    "living room": (5, 11, 13),
    "garage": (6,),
    "hallway": (7,),
    "library": (8,),
    "laundry room": (9,),
    "kitchen": (10,),
    "meeting room": (12,),
    "office": (14,),
    "porch": (15,),
    "game room": (16,),
    "stairs": (17,),
    "utility room": (19,),
    "tv room": (20,),
    "gym": (21,),
    "balcony": (23,),
    "spa": (28,),
}
ROOM_KINDS = tuple(_CLASSES)


def room_kinds(folder: DataFolder, scan: str) -> dict[str, str]:
    """The kind of room of each place, by its id. A place in none of `ROOM_KINDS` is left out.

    A building that `vln-copilot world` made has its owner's labels instead.
    """
    if (labels := folder.root / f"rooms/{scan}.json").is_file():
        return read_json(labels, dict[str, str])
    kinds = {line: kind for kind, lines in _CLASSES.items() for line in lines}
    return {place: kinds[line] for place, line in _classes(folder, scan).items() if line in kinds}


def find_rooms(folder: DataFolder, scan: str, places: Collection[str]) -> list[set[str]]:
    """Groups some places into rooms: those of one class that edges among them join."""
    classes = _classes(folder, scan)
    graph = folder.building(scan).graph.subgraph(place for place in places if place in classes)
    alike = nx.subgraph_view(graph, filter_edge=lambda a, b: classes[a] == classes[b])
    return list(nx.connected_components(alike))


def _classes(folder: DataFolder, scan: str) -> dict[str, int]:
    path = folder.file("regions/house_pano_info.json")
    classes = read_json(path, dict[str, dict[str, int]]).get(scan)
    if classes is None:
        raise InputError(f"{path} has no rooms for the scan {scan}")
    return {place: classes[place] for place in folder.building(scan).positions if place in classes}
