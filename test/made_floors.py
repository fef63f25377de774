"""Floor plans drawn from rectangles of free floor: left, bottom, right and top, in metres."""

import numpy as np
import yaml
from PIL import Image

from support import SCAN
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.nav2_map import Nav2Map
from vln_copilot_ros.worlds.floors.walls import Walls

CORNER, SIDE_M, PIXEL_M = (-5.0, -5.0), 27.0, 0.025


def house_floor(bathroom_door_m=0.7):
    """The rooms of the made house in support.py, and its doors."""
    rooms = [(-1, -1, 1, 1), (1.1, -0.6, 7.1, 0.6), (7.2, -0.6, 8.6, 0.6), (3, -3.8, 5, -0.7)]
    half = bathroom_door_m / 2
    doors = [(0.9, -0.35, 1.2, 0.35), (7, -half, 7.3, half), (3.65, -0.8, 4.35, -0.5)]
    return [*rooms, *doors, (19, 19, 21, 21)]


def draw_free(rectangles):
    """Row 0 is the bottom."""
    free = np.zeros((round(SIDE_M / PIXEL_M),) * 2, bool)
    for left, bottom, right, top in np.rint((np.array(rectangles) - CORNER * 2) / PIXEL_M).astype(
        int
    ):
        free[bottom:top, left:right] = True
    return free


def make_walls(rectangles):
    return Walls(Nav2Map(draw_free(rectangles), PIXEL_M, Pose(*CORNER, 0)))


def write_plan(root, rectangles, name=f"{SCAN}_0", **keys):
    path = root / f"floors/{name}.yaml"
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(draw_free(rectangles)[::-1]).save(path.with_suffix(".png"))
    description = {"image": f"{name}.png", "resolution": PIXEL_M, "origin": [*CORNER, 0]}
    path.write_text(yaml.safe_dump(description | {"floor_height": 0} | keys))
    return path
