"""Makes the house and the simulator that `HouseSettings` describe."""

import random
from dataclasses import replace

from vln_copilot_ros.core.settings import HouseSettings
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house._locobot import LocobotSimulator
from vln_copilot_ros.worlds.house._rearranging import rearrange
from vln_copilot_ros.worlds.house.builder import build_plan
from vln_copilot_ros.worlds.house.free_space import FreeSpace
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import FloorPlan
from vln_copilot_ros.worlds.house.simulator import Simulator

_SIMULATORS = {"turtlebot2": Simulator, "locobot": LocobotSimulator}


def draw_house(settings: HouseSettings, furniture: Furniture) -> FloorPlan:
    """The house on its `day`. If `doors` is more than it has doorways, they all get one."""
    plan = build_plan(settings.house, furniture, settings.layout)
    doorways = random.Random(f"doors {plan.seed}").sample(plan.doorways, len(plan.doorways))
    plan = replace(plan, doors=tuple(doorways[: settings.doors]), people=settings.people)
    return rearrange(plan, settings.day)


def start_simulator(
    settings: HouseSettings, plan: FloorPlan, furniture: Furniture, localiser: bool = True
) -> tuple[Simulator, Pose]:
    """Put the robot at its start.

    Returns:
        The simulator, and the transform from the house's frame to the map's, but for drift.
    """
    kind = _SIMULATORS[settings.robot]
    start = FreeSpace(plan, kind.shape).start(settings.start)
    begins_here = not localiser or settings.localisation == "new-slam"
    frame = start.inverse() if begins_here else Pose(0, 0, 0)
    slam_frame = frame if localiser and settings.localisation != "amcl" else None
    return kind(plan, furniture, start, settings.sensors == "laser", localiser, slam_frame), frame
