"""Times what a robot computes at a new place, on synthetic readings."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from vln_copilot_ros.core.geometry import HEADINGS
from vln_copilot_ros.core.records import Array, Step
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.perception.images import decompress_colour, jpeg
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.panorama import SPACING_RAD, Panorama, Shot
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.perception.ranging.sweeps import LaserScan, laser_sweep
from vln_copilot_ros.perception.ranging.waypoints import Reach, new_waypoints

_ROUNDS = 3


def time_robot_step(settings: CaptionSettings, scratch: Path) -> dict[str, float]:
    """Returns the milliseconds of each stage, by name. It writes a map in `scratch`."""
    began = time.perf_counter()
    observer = Observer(settings)
    loading_ms = 1000 * (time.perf_counter() - began)
    rng = np.random.default_rng(0)

    def image() -> Array:
        return cv2.resize(rng.integers(0, 255, (48, 64, 3), np.uint8), (640, 480))

    def panorama() -> Panorama:
        shots = (Shot(SPACING_RAD * heading, 0, 1, image()) for heading in range(HEADINGS))
        return Panorama("here", (0, 0, 0), 0, tuple(shots))

    last = panorama()
    seen = observer.observe(last)
    steps = (Step("bench", n) for n in count(1))
    with closing(MapStore(scratch / "robot.sqlite")) as store:
        store.begin_episode("bench", "", "")
        return {
            f"load {observer.captioner.name} on {observer.captioner.device}": loading_ms,
            "caption 12 views at once": _median_ms(lambda: observer.observe(panorama())),
            "caption one view, during the turn": _median_ms(lambda: observer.preview(image())),
            "find the waypoints": _median_ms(_find_waypoints),
            "pack and unpack 12 views": _median_ms(
                lambda: [decompress_colour(jpeg(shot.pixels)) for shot in last.shots]
            ),
            "make the observation of captioned views": _median_ms(lambda: observer.observe(last)),
            "commit it to disk": _median_ms(lambda: store.add_observation(next(steps), seen)),
        }


def _find_waypoints() -> None:
    """Finds the waypoints in an empty room of 8 by 8 m."""
    angles = np.linspace(-math.pi, math.pi, 360, endpoint=False)
    floor = SweepBuffer(["scan"])
    ranges = 4 / np.maximum(np.abs(np.cos(angles)), np.abs(np.sin(angles)))
    floor.add("scan", laser_sweep(LaserScan(0, "", angles, ranges, 0.1, 12), np.eye(4)), 0)
    new_waypoints(Reach.of(floor.floor(0, []), np.zeros(2), 0.178), np.empty((0, 2)), 2.0)


def _median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * median(times)
