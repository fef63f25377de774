"""The simulated camera: colour and depth, rendered without a display."""

import math
from typing import Any, NamedTuple

import cv2
import mujoco
import numpy as np

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception.images import Intrinsics
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house.scene import PEOPLE, SEEN, SOLIDS, TRIM, UNSEEN, WALLS, cast_rays

WIDTH, HEIGHT = turtlebot.IMAGE_SIZE
_DEPTH_WIDTH, _DEPTH_HEIGHT = turtlebot.DEPTH_SIZE
INTRINSICS = Intrinsics(
    turtlebot.FOCAL_LENGTH_PX / WIDTH, turtlebot.FOCAL_LENGTH_PX / HEIGHT, 0.5, 0.5
)
_LOOKING_AHEAD = np.array([0.5, 0.5, -0.5, -0.5])  # MuJoCo's quaternion of a level camera.
_EXACT_M = 1.6  # A depth image shows furniture that is further off by its coarse mesh.
_EXPOSURE_S = 1 / 30
_DEPTH_NOISE_PER_M2 = 0.003  # The standard deviation, in metres, is this times depth squared.


class _Moment(NamedTuple):
    """What a picture depends on, besides the robot's pose, since it is rendered only when read.

    Attributes:
        elevation: The camera's, in radians upwards.
        movers: (N, 7) the position and the quaternion of each mocap body. None leaves them be.
    """

    elevation: float = 0.0
    movers: Array | None = None


_LEVEL = _Moment()


class Camera:
    """Renders the robot's view. Only the thread that made it may use it.

    Raises:
        MissingDependencyError: MuJoCo has no working OpenGL.
    """

    def __init__(
        self,
        model: Any,
        rng: np.random.Generator,
        depth_range_m: tuple[float, float] = turtlebot.DEPTH_RANGE_M,
    ) -> None:
        self._depth_range_m = depth_range_m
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
        self._option.geomgroup = np.isin(range(6), (WALLS, TRIM, SEEN, PEOPLE))
        self._furniture = np.flatnonzero(model.geom_group == SEEN)
        self._coarse = np.flatnonzero((model.geom_group == SOLIDS) & (model.geom_dataid >= 0))
        self._items = np.searchsorted(self._coarse, self._furniture)  # Each ends with its coarse.
        self._noise = rng.standard_normal((2 * _DEPTH_HEIGHT, _DEPTH_WIDTH), np.float32)
        self._rng = rng
        self._latest: dict[bool, tuple[Array, Array]] = {}  # What it depended on, and the image.

    def close(self) -> None:
        self._depth_renderer.close()
        self._renderer.close()

    def colour(self, pose: Pose, turn_rad_s: float, moment: _Moment = _LEVEL) -> Array:
        """Render (height, width, 3) RGB from a robot's pose, blurred by its rate of turn."""
        blur_px = round(abs(turn_rad_s) * _EXPOSURE_S * turtlebot.FOCAL_LENGTH_PX)
        return cv2.blur(self._render(pose, moment, depth=False), (max(blur_px, 1), 1))

    def depth_m(self, pose: Pose, moment: _Moment = _LEVEL) -> Array:
        """Render (height, width) metres, with a structured-light camera's noise.

        A pixel that is too near or too far is 0.
        """
        depth = self._render(pose, moment, depth=True)
        first = self._rng.integers(_DEPTH_HEIGHT)
        nearest, farthest = self._depth_range_m
        noisy = depth + _DEPTH_NOISE_PER_M2 * depth**2 * self._noise[first : first + len(depth)]
        return np.where((depth >= nearest) & (depth <= farthest), noisy, 0)

    def _render(self, pose: Pose, moment: _Moment, depth: bool) -> Array:
        data = self._data
        data.qpos = pose
        if moment.movers is not None:
            data.mocap_pos, data.mocap_quat = np.hsplit(moment.movers, [3])
        state = np.array([*pose, moment.elevation, *data.mocap_pos.flat])
        latest = self._latest.get(depth)
        if latest is None or np.abs(latest[0] - state).max() > 2e-3:
            tilt = (math.cos(moment.elevation / 2), math.sin(moment.elevation / 2), 0, 0)
            mujoco.mju_mulQuat(self._model.cam_quat[0], _LOOKING_AHEAD, np.array(tilt))
            mujoco.mj_kinematics(self._model, data)
            mujoco.mj_camlight(self._model, data)
            self._hide_the_unseen(pose, moment.elevation)
            self._model.geom_group[self._coarse] = SOLIDS
            if depth:
                self._coarsen_the_far()
            renderer = self._depth_renderer if depth else self._renderer
            renderer.update_scene(data, "camera", self._option)
            latest = self._latest[depth] = state, renderer.render()
        return latest[1]

    def _hide_the_unseen(self, pose: Pose, elevation: float) -> None:
        """Hide the furniture that is out of view: MuJoCo draws all, which is slow with no GPU."""
        model = self._model
        geoms = self._furniture
        eye = self._data.cam_xpos[0]
        # A tilted camera's top or bottom corners reach further round than a level one's.
        corner_ahead = math.cos(elevation) - abs(math.sin(elevation)) * 0.5 / INTRINSICS.fy
        half = math.atan2(0.5 / INTRINSICS.fx, corner_ahead)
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

    def _coarsen_the_far(self) -> None:
        """Draw far furniture by its coarse mesh. Most of a depth image's cost is in triangles."""
        model = self._model
        data = self._data
        coarse = self._coarse
        offsets = (data.cam_xpos[0] - data.geom_xpos[coarse])[:, None]
        eye = (offsets @ data.geom_xmat[coarse].reshape(-1, 3, 3))[:, 0]  # In each mesh's frame.
        centres, halves = np.hsplit(model.geom_aabb[coarse], 2)
        is_far = np.linalg.norm(np.maximum(np.abs(eye - centres) - halves, 0), axis=1) > _EXACT_M
        replaced = is_far[self._items] & (model.geom_group[self._furniture] == SEEN)
        model.geom_group[self._furniture[replaced]] = UNSEEN
        model.geom_group[coarse[self._items[replaced]]] = TRIM
