"""Measure how often the check of pictures rejects good views, and how often it finds bad ones.

The views are cut from a folder of panoramas, or rendered at random spots in simulated houses. Each
is judged as it is, and again after each of some faults has been simulated on it.

    python tools/measure_camera_check.py --photos FOLDER
    python tools/measure_camera_check.py --houses 21 22 23 24 25
"""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.perception._camera_geometry import level_pose
from vln_copilot_ros.perception._picture_faults import Sketch, must_show_edges
from vln_copilot_ros.perception.images import shrink
from vln_copilot_ros.perception.panorama import HEADINGS, SPACING_RAD
from vln_copilot_ros.worlds.photos.album import Album, place_of

SPOTS = 10  # In each house.
BASELINE_SPREAD = 15  # The baseline rejects a view whose levels have a lower standard deviation.
FAULTS: dict[str, Callable[[Array], Array]] = {
    "none": lambda pixels: pixels,
    "a tenth of the light": lambda pixels: pixels * 0.1,
    "4 times the light": lambda pixels: pixels * 4.0,
    "8 times the light": lambda pixels: pixels * 8.0,
    "covered": lambda pixels: 0.02 * pixels + (150, 70, 50),
}


class View(NamedTuple):
    pixels: Array
    faces_a_room: bool  # Whether a range sensor says that it cannot be blank.


def photographed(folder: str) -> Iterator[list[View]]:
    album = Album(user_path(folder))
    for place in sorted({place_of(file.name) for file in album.folder.rglob("*.jpg")}):
        shots = album.shots(place, level_pose(np.zeros(3), 0, 0))
        yield [View(shrink(shot.pixels, 160), False) for shot in shots]


def rendered(seed: int) -> Iterator[list[View]]:
    from vln_copilot_ros.perception.ranging.sweeps import laser_sweep
    from vln_copilot_ros.robot.transforms import Pose
    from vln_copilot_ros.worlds.house import builder, camera, turtlebot
    from vln_copilot_ros.worlds.house.free_space import FreeSpace
    from vln_copilot_ros.worlds.house.furniture import Furniture
    from vln_copilot_ros.worlds.house.library import furniture_folder
    from vln_copilot_ros.worlds.house.simulator import Simulator

    furniture = Furniture(furniture_folder())
    plan = builder.build_plan(seed, furniture)
    space = FreeSpace(plan)
    simulator = Simulator(plan, furniture, space.start(0), laser=True, localiser=False)
    reachable = space.points[np.isfinite(space.travel_m(space.start(0).xy))]
    for x, y in np.random.default_rng(seed).choice(reachable, SPOTS):
        simulator.trace.append(Pose(x, y, 0))
        hits = laser_sweep(simulator._scan(), simulator.pose.matrix).hits
        views = []
        for pose in (Pose(x, y, x + SPACING_RAD * heading) for heading in range(HEADINGS)):
            eye = level_pose((pose.matrix @ (*turtlebot.CAMERA_POSITION, 1))[:3], pose.yaw, 0)
            pixels = shrink(simulator.camera.colour(pose, 0), 160)
            views.append(View(pixels, must_show_edges(camera.INTRINSICS, eye, hits)))
        yield views
    simulator.camera.close()


def reject(views: list[View]) -> list[bool]:
    """Judge a panorama's views as a robot does, before it refuses one that is mostly bad."""
    sketches = [Sketch(view.pixels) for view in views]
    all_blank = all(sketch.is_blank for sketch in sketches)
    return [
        bool(sketch.exposure_fault)
        or (sketch.is_blank and (view.faces_a_room or all_blank))
        or sketch.repeats(sketches[index - 1])
        for index, (view, sketch) in enumerate(zip(views, sketches, strict=True))
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--photos", help="a folder of panoramas, as for `vln-copilot world`")
    source.add_argument("--houses", type=int, nargs="+", help="the seeds of simulated houses")
    options = parser.parse_args()
    sources = map(rendered, options.houses) if options.houses else [photographed(options.photos)]
    rng = np.random.default_rng(0)
    counts = {name: Counter[str]() for name in FAULTS}
    for views in (views for panoramas in sources for views in panoramas):
        noise = rng.normal(0, 2, views[0].pixels.shape)
        for name, spoil in FAULTS.items():
            spoilt = [
                view._replace(pixels=(spoil(view.pixels) + noise).clip(0, 255).astype(np.uint8))
                for view in views
            ]
            bad = sum(reject(spoilt))
            refused = 2 * bad > len(views)
            flat = sum(view.pixels.mean(axis=2).std() < BASELINE_SPREAD for view in spoilt)
            counts[name].update(
                {
                    "views": len(views),
                    "kept out": len(views) if refused else bad,
                    "by the baseline": int(flat),
                    "panoramas": 1,
                    "refused": int(refused),
                }
            )
    for name, count in counts.items():
        print(f"{name}: " + ", ".join(f"{key} {value}" for key, value in count.items()))


if __name__ == "__main__":
    main()
