"""A made house in Matterport3D's layout, and small helpers that the tests share."""

import json
import os
import shutil
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Observation, View, ViewEmbeddings, ViewGeometry, Waypoint
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

ROOT = Path(__file__).parents[1]
SCAN = "house"
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}
# Each node's deadlines on the wall clock, made so long that a busy machine cannot miss them.
PATIENT = {
    "policy": {"look_timeout_s": 500, "move_timeout_s": 500, "map_timeout_s": 500},
    "panorama": {"sensor_timeout_s": 500},
}

#  kitchen - hall1 - hall2 - hall3 - bathroom        shed (joined to nothing)
#                      |
#                   bedroom
ROOMS = {
    "kitchen": ((0, 0), "a kitchen with a stove and a refrigerator"),
    "hall1": ((2, 0), "a long empty hallway"),
    "hall2": ((4, 0), "a hallway with a wooden floor"),
    "hall3": ((6, 0), "a hallway with a white door"),
    "bathroom": ((8, 0), "a bathroom with a toilet and a towel"),
    "bedroom": ((4, -3), "a bedroom with a bed and a pillow"),
    "shed": ((20, 20), "a shed with tools"),
}
EDGES = [
    {"kitchen", "hall1"},
    {"hall1", "hall2"},
    {"hall2", "hall3"},
    {"hall3", "bathroom"},
    {"hall2", "bedroom"},
]
OBJECTS = {"kitchen": {"1": "stove"}, "bathroom": {"2": "towel", "3": "toilet"}}
TO_BATHROOM = ["kitchen", "hall1", "hall2", "hall3", "bathroom"]


def need_program(name, *commands):
    """The path of the first of the commands that is installed. Without one, only CI fails."""
    if program := next(filter(None, map(shutil.which, commands)), None):
        return program
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def read(path):
    return json.loads(path.read_text())


def row(path=TO_BATHROOM, instructions=("bring me the towel from the bathroom",), **more):
    return {"scan": SCAN, "heading": 0, "path": path, "instructions": instructions, **more}


def make_house(root):
    viewpoints, captions = [], {}
    for name, ((x, y), caption) in ROOMS.items():
        pose = [0, 0, 0, x, 0, 0, 0, y, 0, 0, 0, 1.5, 0, 0, 0, 1]
        joined = [{name, other} in EDGES for other in ROOMS]
        viewpoints.append(
            {"image_id": name, "pose": pose, "included": True, "unobstructed": joined}
        )
        detection = {"coordinates": "0 0 100 100", "caption": "a white towel on a rack"}
        captions[name] = {
            view: {"global_cap": caption, "dense_cap": [detection]} for view in range(36)
        }
        boxes = {
            key: {"name": label, "visible_pos": [12], "bbox2d": [[200 * i, 0, 100, 100]]}
            for i, (key, label) in enumerate(OBJECTS.get(name, {}).items())
        }
        boxes["9"] = {"name": "ghost", "visible_pos": [], "bbox2d": []}
        write(root / f"reverie/BBox/{SCAN}_{name}.json", {name: boxes})
    write(root / f"connectivity/{SCAN}_connectivity.json", viewpoints)
    write(root / f"captions/{SCAN}.json", captions)
    reverie = [
        row(id="1_2", objId=2),
        row(TO_BATHROOM[::-1], ["go to the kitchen and clean the stove"], id="2_1", objId=1),
    ]
    for split in ("train", "val_unseen"):
        write(root / f"reverie/REVERIE_{split}.json", reverie)
        write(root / f"r2r/R2R_{split}.json", [row(path_id=1)])
    classes = {"kitchen": 10, "bathroom": 18, "bedroom": 1, "hall1": 7, "shed": 29}
    write(root / "regions/house_pano_info.json", {SCAN: classes})
    return root


class HouseWorld(MatterportWorld):
    """The made house in the folder `root`. The edge `barred`, a set of two places, is shut."""

    def __init__(self, root, start, barred=None):
        super().__init__(load_observations(DataFolder(root), SCAN, ObservationSpec()), start, 0)
        self.barred = barred

    @property
    def place(self):
        return self.trajectory[-1].place

    def follow(self, decision):
        for edge in pairwise((decision.place, *decision.route)):
            if set(edge) == self.barred:
                raise BlockedError("a door is shut", edge)
            self.walk(edge[1:])


def observation(place, position=(0.0, 0.0, 0.0), waypoints=None, caption="a room", **more):
    joined = tuple(Waypoint(name, at, 0) for name, at in (waypoints or {}).items())
    return Observation(place, position, 0.0, 0.0, (View(0.0, 0.0, caption),), joined, **more)


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "the wait ran out"
        time.sleep(0.01)
    return found


def assert_reproduced(episodes, decisions, tolerance):
    """`decisions` holds a list for each of the reference's `episodes`."""
    assert len(episodes) == len(decisions) > 0
    for episode, made in zip(episodes, decisions, strict=True):
        assert [d.place for d in made] == [step["viewpoint"] for step in episode["steps"]]
        for decision, step in zip(made, episode["steps"], strict=True):
            logits = {"stop": decision.scores.stop, **decision.scores.places}
            assert logits == pytest.approx(step["logits"], abs=tolerance, rel=0)
        walks = [[made[0].place], *(list(d.route) for d in made if d.route)]
        assert walks == episode["trajectory"]


def blip_settings(folder):
    """A tiny BLIP, with no embeddings beside it, which would take far longer than it does."""
    return {"captioner": "blip", "caption_model": str(folder), "embedding_model": "off"}


def blip_options(folder):
    return [f"--{name.replace('_', '-')}={value}" for name, value in blip_settings(folder).items()]


def short_demo(folder, blip, copilot, max_steps=1):
    """The arguments of a demo that ends soon, wherever it is."""
    sections = {
        "captioner": blip_settings(blip),
        "policy": {"max_steps": max_steps, "min_confidence": 0, "threshold": 0}
        | {"guidance": "choice", "max_questions": 1},
        "copilot": {"copilot": copilot, "cache": False},
    }
    for node, deadlines in PATIENT.items():
        sections[node] = sections.get(node, {}) | deadlines
    content = {node: {"ros__parameters": values} for node, values in sections.items()}
    return ["demo", "--out", folder, "--params-file", write(folder / "short.yaml", content)]


def write_photos(folder):
    """Three panoramas in a row, each with a bright spot in its middle."""
    import cv2
    import numpy as np

    folder.mkdir(exist_ok=True)
    for shade, name in enumerate(("Hall.JPG", "door.jpg", "den.png")):
        pixels = np.full((64, 128, 3), 40 * shade, np.uint8)
        pixels[30:34, 62:66] = 255
        cv2.imwrite(str(folder / name), pixels)
    rows = "Image;X;Y;Yaw deg\r\nHall.JPG;0;0;0\r\n\r\ndoor.jpg;2,0;0;90\r\nden.png;4;0;0\r\n"
    (folder / "poses.csv").write_text(rows, encoding="utf-8-sig")
    return folder


def with_pictures(seen, seed=0):
    """The observation as a robot with a depth camera makes it, with random embeddings."""
    random = np.random.default_rng(seed)
    geometry = ViewGeometry((0.1, 0.0, 0.6), 1.0, 0.8, tuple(random.random(192).tolist()))
    views = [replace(v, thumbnail=random.bytes(40), geometry=geometry) for v in seen.views]
    views[-1] = replace(views[-1], taken_at=7.5)
    vectors = random.integers(-127, 128, (len(views), 3, 8), np.int8)
    return replace(seen, views=tuple(views), embeddings=ViewEmbeddings("encoder", vectors))
