"""Measure on real floor plans how well the robot tells whether the `map` frame is its map's.

It is compared with release 0.1.0's check. docs/results/localisation.md explains each row.

    python tools/measure_localisation.py --split val_unseen
"""

import math
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np
from scanned_floor import SENSORS, ScannedFloor, Sensor, StoredMap, about, scan_house

from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.core.settings import default_data_folder
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile, ScanMatch, match_scans
from vln_copilot_ros.robot._alignment.outline import Outline
from vln_copilot_ros.robot._alignment.tracker import FrameTracker
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.floors.floor import find_floors
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.matterport.folder import DataFolder

SAME = Pose(0, 0, 0)
MIN_PLACES = 6
WRONG_M = 0.6  # A pose is wrong if it is this far off, since the robot would miss its place.
WRONG_RAD = math.radians(15)
DRIFT = np.array([0.02, 0.02, math.radians(0.4)])  # Of a SLAM node's error, for each metre.


class Trial(NamedTuple):
    """One look. `truth` is the scan's true pose on the map, and None in another building."""

    row: str
    stored: StoredMap
    scan: RangeProfile
    truth: Pose | None
    is_start: bool = True


def wrong_frame(spot: Array, rng: np.random.Generator) -> Pose:
    """Returns a frame that is 1 to 2 m off, or quarter turns about the robot, or anywhere."""
    step = rng.uniform(1, 2) * 1j ** rng.integers(4)
    turned = Pose(0, 0, rng.integers(1, 4) * math.pi / 2)
    anywhere = Pose(*rng.uniform(-8, 8, 2), rng.uniform(-math.pi, math.pi))
    return about(spot, [Pose(step.real, step.imag, 0), turned, anywhere][rng.integers(3)])


def make_trials(
    floor: ScannedFloor, other: ScannedFloor, sensor: Sensor, rng: np.random.Generator
) -> Iterator[Trial]:
    """Yields one trial of each kind, at a random spot within 1 m of a place."""
    whole = floor.make_map(dict.fromkeys(floor.graph, SAME), sensor)
    spot = floor.spot_near(rng.choice(floor.points), 1.0)
    far = [n for n in floor.graph if math.dist(floor.points[n], spot) > 4]
    part = floor.make_map(dict.fromkeys(far, SAME), sensor)

    def look(row: str, stored: StoredMap, frame: Pose, changed: bool) -> Trial:
        frame = floor.noisy(frame, spot)
        truth = Pose(spot[0], spot[1], -frame.yaw)
        return Trial(row, stored, floor.scan(spot, frame, sensor, changed), truth)

    for changed, home in enumerate(("same home", "changed home")):
        yield look(f"Right frame, {home}", whole, SAME, bool(changed))
        yield look(f"Wrong frame, {home}", whole, wrong_frame(spot, rng), bool(changed))
    if far:
        yield look("Right frame, unmapped part", part, SAME, False)
        yield look("Wrong frame, unmapped part", part, wrong_frame(spot, rng), False)
    abroad = other.spot_near(rng.choice(other.points), 1.0)
    scan = other.scan(abroad, Pose(*(spot - abroad), 0), sensor, changed=False)
    yield Trial("Another building", whole, scan, None)
    for _ in range(4):
        spot = floor.spot_near(rng.choice(floor.points), 1.0)
        yield look("Later look, changed home", whole, SAME, True)._replace(is_start=False)


def is_right(pose: Pose, truth: Pose | None) -> bool:
    if truth is None:
        return False
    return math.dist(pose.xy, truth.xy) < WRONG_M and abs(wrap(pose.yaw - truth.yaw)) < WRONG_RAD


def check_as_released(trial: Trial) -> str:
    """Accepts if 60% of at least 2 m of outline agree with the four nearest places."""
    centre = trial.scan.centre
    nearest = sorted(trial.stored.observations, key=lambda o: math.dist(o.position[:2], centre))
    profiles = (RangeProfile(np.array(o.position[:2]), np.array(o.ranges)) for o in nearest[:4])
    found = sum((match_scans(trial.scan, profile) for profile in profiles), ScanMatch())
    is_blind = found.shared_m + found.disputed_m < 2
    if trial.is_start if is_blind else found.agreement < 0.6:
        return "refused"
    return "confirmed" if is_right(Pose(*centre, 0), trial.truth) else "wrong"


def make_tracker(stored: StoredMap) -> FrameTracker:
    tracker = FrameTracker(stored.observations.__getitem__)
    tracker.update(stored.directory)
    return tracker


def check(trial: Trial) -> tuple[str, Pose]:
    """Returns what came of a trial, and the pose that the robot took the scan to have."""
    scan = Outline(trial.scan)
    tracker = make_tracker(trial.stored)
    if not trial.is_start:
        tracker.trust(scan.pose, SAME)
    verdict = tracker.judge(scan, scan.pose, SAME)
    if verdict.finding not in ("right", "moved"):
        return "unproven" if verdict.finding == "unproven" else "refused", scan.pose
    pose = verdict.match.pose if verdict.finding == "moved" else scan.pose
    if not is_right(pose, trial.truth):
        return "wrong", pose
    return "aligned" if verdict.finding == "moved" else "confirmed", pose


def drift(floor: ScannedFloor, rng: np.random.Generator) -> dict[int, Pose]:
    """Returns the frame in which a drifting SLAM node maps each place, on a depth-first walk."""
    bias = rng.normal(0, DRIFT)
    frames = {0: SAME}
    for a, b in nx.dfs_edges(floor.graph, 0):
        metres = math.dist(floor.points[a], floor.points[b])
        error = bias * metres + rng.normal(0, DRIFT * math.sqrt(metres))
        frames[b] = frames[a].compose(about(floor.points[b], Pose(*error)))
    return frames


def close_loop(
    floor: ScannedFloor, frames: dict[int, Pose], after: Pose, sensor: Sensor
) -> Iterator[tuple[str, Array]]:
    """Jumps to the frame `after` at the place that it moves most, and yields the places' errors."""
    stored = floor.make_map(frames, sensor)
    truth = after.apply(floor.points[list(frames)])
    before = np.array([seen.position[:2] for seen in stored.observations])
    last = list(frames)[np.linalg.norm(before - truth, axis=1).argmax()]
    spot = floor.spot_near(floor.points[last], 1.0)
    odometry = Pose(spot[0], spot[1], 0)
    old, new = floor.noisy(frames[last], spot), floor.noisy(after, spot)
    tracker = make_tracker(stored)
    tracker.trust(odometry, old)
    verdict = tracker.judge(Outline(floor.scan(spot, new, sensor, False)), odometry, new)
    moved = before
    if verdict.finding == "moved":
        moves = tracker.plan_moves(verdict)
        moved = np.array([moves[str(number)][0][:2] for number in frames])
    rigid = new.compose(old.inverse()).apply(before)
    for method, points in (("left", before), ("by the jump", rigid), ("by the scans", moved)):
        yield method, np.linalg.norm(points - truth, axis=1)


def measure_checks(floors: list[ScannedFloor], sensor: Sensor, rounds: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    errors, seconds = [], []
    for number, floor in list(enumerate(floors)) * rounds:
        for trial in make_trials(floor, floors[number - len(floors) // 2], sensor, rng):
            began = time.process_time()
            outcome, pose = check(trial)
            counts[trial.row].update(["trials", outcome, f"0.1.0 {check_as_released(trial)}"])
            if outcome == "aligned" and trial.truth:
                turn = abs(math.degrees(wrap(pose.yaw - trial.truth.yaw)))
                errors.append((math.dist(pose.xy, trial.truth.xy), turn))
                seconds.append(time.process_time() - began)
    for row, count in counts.items():
        print(f"  {row}: {dict(sorted(count.items()))}")
    metres, degrees = np.percentile(errors, (50, 95), axis=0).T.round(2)
    print(f"  Median and 95th percentile of an alignment's error: {metres} m, {degrees} degrees")
    print(f"  Its median CPU time: {np.median(seconds):.2f} s")


def measure_closures(floors: list[ScannedFloor], sensor: Sensor, seed: int) -> None:
    rng = np.random.default_rng(seed)
    errors = defaultdict(list)
    for floor in floors:
        shifted = about(floor.points[0], Pose(*rng.normal(0, (1, 1, 0.2))))
        for row, frames, after in (
            ("Bent", drift(floor, rng), SAME),
            ("Shifted", dict.fromkeys(floor.graph, SAME), shifted),
        ):
            for method, metres in close_loop(floor, frames, after, sensor):
                errors[f"{row} frame, places moved {method}"].extend(metres)
    for row, metres in errors.items():
        spread = np.percentile(metres, (50, 95)).round(2)
        print(f"  {row}: {spread} m, {np.mean(np.array(metres) > WRONG_M):.1%} wrong")


def load_floors(folder: DataFolder, split: str, every: int, seed: int) -> list[ScannedFloor]:
    rng = np.random.default_rng(seed)
    episodes = read_json(folder.file(f"r2r/R2R_{split}.json"), list[dict])
    scans = sorted({row["scan"] for row in episodes})[::every]
    plans = (plan for scan in scans for plan in find_floors(folder, scan))
    floors = [ScannedFloor(plan.walls, plan.viewpoints.values(), rng) for plan in plans]
    return [floor for floor in floors if len(floor.points) >= MIN_PLACES]


def load_houses(houses: list[int], seed: int) -> list[ScannedFloor]:
    rng = np.random.default_rng(seed)
    furniture = Furniture(furniture_folder())
    return [scan_house(build_plan(house, furniture), rng) for house in houses]


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=user_path, default=default_data_folder(), help="the Matterport3D folder"
    )
    parser.add_argument(
        "--split",
        choices=("train", "val_unseen"),
        default="val_unseen",
        help="the split of R2R whose floors are measured",
    )
    parser.add_argument("--houses", type=int, nargs="+", help="simulated ones, in place of a split")
    parser.add_argument("--every", type=int, default=1, help="take one building in so many")
    parser.add_argument("--rounds", type=int, default=2, help="the trials of a kind on each floor")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.houses:
        floors = load_houses(arguments.houses, arguments.seed)
    else:
        folder = DataFolder(arguments.data)
        floors = load_floors(folder, arguments.split, arguments.every, arguments.seed)
    print(f"{len(floors)} floors, {sum(len(floor.points) for floor in floors)} places")
    for name, sensor in SENSORS.items():
        print(name)
        measure_checks(floors, sensor, arguments.rounds, arguments.seed)
        measure_closures(floors, sensor, arguments.seed)


if __name__ == "__main__":
    main()
