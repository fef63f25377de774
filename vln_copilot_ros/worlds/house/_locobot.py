"""Simulates a LoCoBot, which is a TurtleBot2's base under a taller body with a tilting head."""

import math
from typing import Any

import numpy as np

from vln_copilot_ros.robot.transforms import Transform
from vln_copilot_ros.worlds.house._robots import LOCOBOT
from vln_copilot_ros.worlds.house.furniture import Furniture
from vln_copilot_ros.worlds.house.plan import FloorPlan
from vln_copilot_ros.worlds.house.scene import build_model
from vln_copilot_ros.worlds.house.simulator import STEP_S, Simulator

_TILT_RAD_S = 2.0
_MAX_TILT_RAD = math.radians(60)


class LocobotSimulator(Simulator):
    """The camera's transform is in each step's readings, since it follows the head."""

    shape = LOCOBOT
    mounts = (LOCOBOT.laser_mount,)
    _wanted_elevation = 0.0

    def tilt_to(self, elevation: float) -> None:
        """Start to tilt the head to `elevation`, in radians upwards, or as near as it goes."""
        self._wanted_elevation = float(
            np.clip(np.nan_to_num(elevation), -_MAX_TILT_RAD, _MAX_TILT_RAD)
        )

    def _build_model(self, plan: FloorPlan, furniture: Furniture) -> Any:
        return build_model(plan, furniture, self.shape)

    def _move_joints(self) -> list[Transform]:
        most = _TILT_RAD_S * STEP_S
        self._elevation += min(max(self._wanted_elevation - self._elevation, -most), most)
        return [self.shape.camera_mount(self._elevation, self.now)]
