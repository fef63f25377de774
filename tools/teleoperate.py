"""Drives the simulated robot round a house as a person would, into a bag of standard topics.

    python tools/teleoperate.py FOLDER [--house SEED] [--sensors depth] [--no-turns] [--laps N]

It steers by the ground truth, and writes FOLDER/bag. `--score OUT` then says in which rooms the
routes of `vln-copilot replay FOLDER/bag --goals FOLDER/goals.csv --out OUT` end.
"""

import csv
import json
import math
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.library import furniture_folder
from vln_copilot_ros.worlds.house.plan import FloorPlan, Room
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder
from vln_copilot_ros.worlds.house.simulator import STEP_S, Simulator

SPEED_M_S = 0.4
TURN_RAD_S = 0.8
IMAGES_HZ = 2.5
AHEAD_M = 0.35  # The pilot steers towards the best point within this distance.
MAX_STEPS = 3000  # For one drive.


class Pilot:
    """Drives the simulated robot by the true floor plan, and records its sensors."""

    def __init__(
        self, simulator: Simulator, free_space: FreeSpace, recorder: SensorRecorder
    ) -> None:
        self._simulator = simulator
        self._free_space = free_space
        self._recorder = recorder
        self._clearance_m = free_space.floor.clearance_m[free_space.floor.cell(free_space.points)]

    def spot_in(self, room: Room) -> Array:
        """Returns a reachable point near the room's middle, with space around it."""
        points = self._free_space.points
        cost = np.linalg.norm(points - room.area.centre, axis=1) - 3 * self._clearance_m.clip(
            0, 0.6
        )
        reached = np.isfinite(self._free_space.travel_m(self._simulator.pose.xy))
        return points[np.where(reached, cost, np.inf).argmin()]

    def drive_to(self, goal: Array) -> None:
        points = self._free_space.points
        cost = self._free_space.travel_m(goal) - 2 * self._clearance_m.clip(0, 0.4)
        for _ in range(MAX_STEPS):
            pose = self._simulator.pose
            if math.dist(pose.xy, goal) < 0.25:
                return
            near = np.linalg.norm(points - pose.xy, axis=1) < AHEAD_M
            x, y = points[np.where(near, cost, np.inf).argmin()] - pose.xy
            error = wrap(math.atan2(y, x) - pose.yaw)
            turn = float(np.clip(2.5 * error, -TURN_RAD_S, TURN_RAD_S))
            self._step(Velocity(SPEED_M_S * max(1 - abs(error) / 0.6, 0), turn))
        raise SystemExit(f"the pilot did not reach {goal}")

    def turn_round(self) -> None:
        for _ in range(round(math.tau / TURN_RAD_S / STEP_S)):
            self._step(Velocity(0, TURN_RAD_S))

    def _step(self, velocity: Velocity) -> None:
        self._simulator.command(velocity)
        self._recorder.write(self._simulator.step())


def record(plan: FloorPlan, furniture: Furniture, options: Namespace) -> None:
    """Writes a bag of a drive through every room, and a table with a goal for each room."""
    free_space = FreeSpace(plan)
    simulator = Simulator(plan, furniture, free_space.start(0), options.sensors == "laser", True)
    with closing(BagWriter(options.folder / "bag")) as bag, closing(simulator.camera):
        pilot = Pilot(simulator, free_space, SensorRecorder(bag, IMAGES_HZ))
        start = simulator.pose.xy
        spots = [pilot.spot_in(room) for room in plan.rooms[1:]]
        for spot in spots * options.laps:
            pilot.drive_to(spot)
            if not options.no_turns:
                pilot.turn_round()
        pilot.drive_to(start)
    with (options.folder / "goals.csv").open("w", newline="") as file:
        rows = [(f"go to the {r.kind}", *at) for r, at in zip(plan.rooms[1:], spots, strict=True)]
        csv.writer(file).writerows([("instruction", "x", "y"), *rows])
    print(f"{simulator.now:.0f} s of driving are in {options.folder}")


def score(plan: FloorPlan, out: Path) -> None:
    """Prints the room in which each replayed route ends, and how many are right."""
    rows = json.loads((out / "episodes.json").read_text())
    right = 0
    for room, row in zip(plan.rooms[1:], rows, strict=True):
        reached = plan.room_at(*row["route"][-1][:2]).kind
        reached = "nowhere" if row["verdict"].startswith("gives up") else reached
        right += reached == room.kind
        print(f"{room.kind}: {reached}")
    print(f"{right} of {len(rows)} rooms")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--house", type=int, default=1)
    parser.add_argument("--sensors", choices=("laser", "depth"), default="laser")
    parser.add_argument("--no-turns", action="store_true", help="never look round in a room")
    parser.add_argument("--laps", type=int, default=1)
    parser.add_argument("--score", type=Path, metavar="OUT")
    options = parser.parse_args()
    furniture = Furniture(furniture_folder())
    plan = build_plan(options.house, furniture)
    if options.score:
        score(plan, options.score)
    else:
        record(plan, furniture, options)


if __name__ == "__main__":
    main()
