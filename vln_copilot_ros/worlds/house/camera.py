"""The simulated camera: colour and depth, rendered without a display."""

import math
from typing import Any

import cv2
import mujoco
import numpy as np

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import Intrinsics
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.scene import SEEN, TRIM, UNSEEN, WALLS, cast_rays

WIDTH, HEIGHT = turtlebot.IMAGE_SIZE
_DEPTH_WIDTH, _DEPTH_HEIGHT = turtlebot.DEPTH_SIZE
INTRINSICS = Intrinsics(
    turtlebot.FOCAL_LENGTH_PX / WIDTH, turtlebot.FOCAL_LENGTH_PX / HEIGHT, 0.5, 0.5
)
_EXPOSURE_S = 1 / 30
_DEPTH_NOISE_PER_M2 = 0.003  # The standard deviation, in metres, is this times depth squared.


class Camera:
    """Renders the robot's view. Only the thread that made it may use it.

    Raises:
        MissingDependencyError: MuJoCo has no working OpenGL.
    """

    def __init__(self, model: Any, rng: np.random.Generator) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        try:
            self._renderer = mujoco.Renderer(model, HEIGHT, WIDTH)
            self._depth_renderer = mujoco.Renderer(model, _DEPTH_HEIGHT, _DEPTH_WIDTH)
        except Exception as error:  # Each OpenGL back end raises its own.
            raise MissingDependencyError(
                f"MuJoCo cannot render ({error}). On Ubuntu: apt install libegl1 libgl1-mesa-dri"
            ) from error
        self._depth_renderer.enable_depth_rendering()
        self._option = mujoco.MjvOption()
        self._option.geomgroup = np.isin(range(6), (WALLS, TRIM, SEEN))
        self._furniture = np.flatnonzero(model.geom_group == SEEN)
        self._noise = rng.standard_normal((2 * _DEPTH_HEIGHT, _DEPTH_WIDTH), np.float32)
        self._rng = rng
        self._latest: dict[bool, tuple[Pose, Array]] = {}

    def close(self) -> None:
        self._depth_renderer.close()
        self._renderer.close()

    def colour(self, pose: Pose, turn_rad_s: float) -> Array:
        """Render (height, width, 3) RGB from a robot's pose, blurred by its rate of turn."""
        blur_px = round(abs(turn_rad_s) * _EXPOSURE_S * turtlebot.FOCAL_LENGTH_PX)
        return cv2.blur(self._render(pose, depth=False), (max(blur_px, 1), 1))

    def depth_m(self, pose: Pose) -> Array:
        """Render (height, width) metres, with a structured-light camera's noise.

        A pixel that is too near or too far is 0.
        """
        depth = self._render(pose, depth=True)
        first = self._rng.integers(_DEPTH_HEIGHT)
        nearest, farthest = turtlebot.DEPTH_RANGE_M
        noisy = depth + _DEPTH_NOISE_PER_M2 * depth**2 * self._noise[first : first + len(depth)]
        return np.where((depth >= nearest) & (depth <= farthest), noisy, 0)

    def _render(self, pose: Pose, depth: bool) -> Array:
        latest = self._latest.get(depth)
        if latest is None or np.abs(np.subtract(latest[0], pose)).max() > 2e-3:
            self._data.qpos = pose
            mujoco.mj_kinematics(self._model, self._data)
            mujoco.mj_camlight(self._model, self._data)
            self._hide_the_unseen(pose)
            renderer = self._depth_renderer if depth else self._renderer
            renderer.update_scene(self._data, "camera", self._option)
            latest = self._latest[depth] = pose, renderer.render()
        return latest[1]

    def _hide_the_unseen(self, pose: Pose) -> None:
        """Hide the furniture that is out of view: MuJoCo draws all, which is slow with no GPU."""
        model = self._model
        geoms = self._furniture
        eye = self._data.cam_xpos[0]
        half = INTRINSICS.field_rad / 2
        walls, _ = cast_rays(
            model, self._data, eye, pose.yaw + np.linspace(-half, half, 90), [WALLS]
        )
        in_room = np.isin(model.geom_bodyid[geoms], model.geom_bodyid[walls])
        ahead, aside = (
            Pose(eye[0], eye[1], pose.yaw).inverse().apply(self._data.geom_xpos[geoms, :2]).T
        )
        outside_m = np.abs(aside) * math.cos(half) - ahead * math.sin(half)
        model.geom_group[geoms] = np.where(
            in_room & (outside_m < model.geom_rbound[geoms]), SEEN, UNSEEN
        )
