"""Builds the MuJoCo model of a floor plan, with the robot in it."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import cv2
import mujoco
import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.worlds.house import turtlebot
from vln_copilot_ros.worlds.house._robots import TURTLEBOT2, RobotShape
from vln_copilot_ros.worlds.house.decor import COLOURS, DECORS
from vln_copilot_ros.worlds.house.furniture import Furniture, Surface
from vln_copilot_ros.worlds.house.plan import (
    CEILING_M,
    DOOR_HEIGHT_M,
    FloorPlan,
    Item,
    Rectangle,
    Room,
)
from vln_copilot_ros.worlds.house.textures import floor_texture, wall_texture

# MuJoCo's groups of geoms. Furniture that the camera cannot see is moved to UNSEEN for a frame.
WALLS, TRIM, SEEN, UNSEEN, SOLIDS, PEOPLE = range(6)
_COARSE_M = 0.03  # In an item's coarse mesh, the vertices in a cube of this size are one.
_CELL_M = 0.03  # The resolution of the furniture's collision boxes.
_PAINTED_SHARE = 0.1  # A surface is painted if it has this much of the area of the largest.
_BASE = f"""
<mujoco>
  <option timestep="0.01" gravity="0 0 0" integrator="implicitfast"/>
  <statistic extent="10"/>
  <visual>
    <global offwidth="{turtlebot.IMAGE_SIZE[0]}" offheight="{turtlebot.IMAGE_SIZE[1]}"/>
    <quality offsamples="0" shadowsize="0" numquads="1" numslices="10" numstacks="4"/>
    <map znear="0.005" zfar="3"/>
    <headlight ambient="0.5 0.5 0.5" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
  </visual>
  <worldbody>
    <light dir="0.5 0.3 -0.8" diffuse="0.35 0.35 0.33" castshadow="false" type="directional"/>
    <light dir="-0.4 -0.7 -0.3" diffuse="0.22 0.22 0.24" castshadow="false" type="directional"/>
    <body name="robot">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="yaw" type="hinge" axis="0 0 1"/>
      <geom name="robot" type="cylinder" mass="6.3" group="{SOLIDS}" condim="1" conaffinity="0"
            fromto="0 0 0.02 0 0 {{height_m}}" size="{{radius_m}}"/>
      <camera name="camera" pos="{{camera}}"
              xyaxes="0 -1 0 0 0 1" fovy="{turtlebot.VERTICAL_FIELD_DEG}"/>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="x" kv="400"/>
    <velocity joint="y" kv="400"/>
    <velocity joint="yaw" kv="10"/>
  </actuator>
</mujoco>
"""
# A person who faces +x, as capsules: each one's colour, radius, y, and the heights of its ends.
_PERSON = (
    *(("trousers", 0.075, y, 0.05, 0.85) for y in (-0.09, 0.09)),
    *(("shirt", 0.12, y, 0.95, 1.36) for y in (-0.05, 0.05)),
    *(("shirt", 0.045, y, 0.9, 1.4) for y in (-0.21, 0.21)),
    ("skin", 0.095, 0.0, 1.58, 1.63),
)


def build_model(plan: FloorPlan, furniture: Furniture, shape: RobotShape = TURTLEBOT2) -> Any:
    """Compile the house to an MjModel.

    Each room's geoms are in a body named by its number. The doors, and then the people, are mocap
    bodies.
    """
    scene = _Scene(furniture, shape)
    rng = np.random.default_rng(plan.seed)
    for number, room in enumerate(plan.rooms):
        body = scene.spec.worldbody.add_body(name=str(number))
        scene.add_shell(body, plan, room, rng)
        for item in room.items:
            scene.add_item(body, item)
    for door in plan.doors:
        scene.add_door(door)
    for _ in range(plan.people):
        scene.add_person(rng)
    return scene.spec.compile()


def cast_rays(
    model: Any, data: Any, origin: Array, yaws: Array, groups: Sequence[int]
) -> tuple[Array, Array]:
    """Cast horizontal rays from one point.

    Args:
        model: The MjModel.
        data: Its MjData.
        origin: (3,) metres, in the house's frame.
        yaws: (N,) the rays' directions, in radians.
        groups: The groups of geoms that stop a ray.

    Returns:
        (N,) the geom that each ray hits, and (N,) its distance in metres. Both are -1 for a miss.
    """
    directions = np.stack([np.cos(yaws), np.sin(yaws), np.zeros_like(yaws)], axis=1).ravel()
    geoms = np.zeros(len(yaws), np.int32)
    distances = np.zeros(len(yaws))
    mask = np.isin(range(6), groups).astype(np.uint8)
    mujoco.mj_multiRay(
        model, data, origin, directions, mask, True, -1, geoms, distances, None, len(yaws), 30
    )
    return geoms, distances


class _Scene:
    def __init__(self, furniture: Furniture, shape: RobotShape = TURTLEBOT2) -> None:
        camera = " ".join(map(str, shape.camera_position))
        self.spec = mujoco.MjSpec.from_string(_BASE.format(camera=camera, **vars(shape)))
        self._height_m = shape.height_m
        self._surfaces = cache(furniture.surfaces)
        self._meshes = cache(self._add_meshes)
        self._finishes = cache(self._add_finishes)
        self._solids = cache(lambda model, below_m: [*_solid_parts(self._surfaces(model), below_m)])
        self._materials = 0

    def add_shell(self, body: Any, plan: FloorPlan, room: Room, rng: np.random.Generator) -> None:
        """Add a room's floor, ceiling, walls and lintels."""
        floor = self._add_material(floor_texture(DECORS[room.kind].floor, rng), tiled=True)
        paint = self._add_material(wall_texture(rng), tiled=True, emission=0.1)
        white = self._add_material(colour=(0.95, 0.95, 0.93, 1), emission=0.25)
        _add_box(body, room.area, -0.1, 0, TRIM, floor)
        _add_box(body, room.area, CEILING_M, CEILING_M + 0.1, TRIM, white)
        for wall in plan.walls(room):
            _add_box(body, wall, 0, CEILING_M, WALLS, paint)
            _add_box(body, wall.grown(0.008), 0, 0.09, TRIM, white)
        for doorway in plan.doorways:
            if lintel := doorway.shared(room.area):
                _add_box(body, lintel, DOOR_HEIGHT_M, CEILING_M, TRIM, paint)

    def add_item(self, body: Any, item: Item) -> None:
        """Add a piece of furniture: meshes to see, and boxes where the robot could touch it.

        Its last mesh is a coarse one of it all, which is not drawn unless the camera chooses to.
        """
        quat = (math.cos(item.yaw / 2), 0, 0, math.sin(item.yaw / 2))
        frame = body.add_frame(pos=(*item.area.centre, item.elevation), quat=quat)
        materials = self._finishes(item.model, item.colour)
        *meshes, coarse = self._meshes(item.model)
        for mesh, material in zip(meshes, materials, strict=True):
            _add_mesh_geom(body, mesh, SEEN, material).set_frame(frame)
        _add_mesh_geom(body, coarse, SOLIDS).set_frame(frame)
        for area in self._solids(item.model, self._height_m - item.elevation):
            _add_box(body, area, 0, self._height_m, SOLIDS).set_frame(frame)

    def add_door(self, doorway: Rectangle) -> None:
        """Add a shut door of painted wood, set back from the wall's faces."""
        leaf = Rectangle.around(*doorway.centre, *(s if s > 0.5 else 0.04 for s in doorway.size))
        paint = self._add_material(colour=(0.72, 0.58, 0.42, 1), emission=0.1)
        _add_box(self.spec.worldbody.add_body(mocap=True), leaf, 0, DOOR_HEIGHT_M, WALLS, paint)

    def add_person(self, rng: np.random.Generator) -> None:
        """Add a person at the origin."""
        body = self.spec.worldbody.add_body(mocap=True)
        colours = {
            "trousers": rng.uniform(0.1, 0.35, 3),
            "shirt": rng.uniform(0.2, 0.9, 3),
            "skin": rng.uniform(0.4, 1) * np.array([0.95, 0.75, 0.62]),
        }
        for part, radius, y, bottom, top in _PERSON:
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                fromto=(0, y, bottom, 0, y, top),
                size=(radius, 0, 0),
                rgba=(*colours[part], 1),
                group=PEOPLE,
                condim=1,
                contype=0,
            )

    def _add_meshes(self, model: str) -> list[str]:
        meshes = []
        surfaces = self._surfaces(model)
        for number, surface in enumerate([*surfaces, _coarsen(surfaces)]):
            mesh = self.spec.add_mesh(name=f"{model}/{number}")
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            mesh.uservert = surface.vertices.ravel()
            mesh.userface = surface.faces.ravel()
            if surface.uv is not None:
                mesh.usertexcoord = surface.uv.ravel()
            meshes.append(mesh.name)
        return meshes

    def _add_finishes(self, model: str, colour: str) -> list[str]:
        """Add a material for each surface. Paint spares the small ones, such as a sofa's feet."""
        surfaces = self._surfaces(model)
        least = _PAINTED_SHARE * max(map(_area, surfaces)) if colour else 0
        return [
            self._add_material(colour=(*COLOURS[colour], 1))
            if colour and _area(surface) >= least
            else self._add_material(surface.texture, surface.colour)
            for surface in surfaces
        ]

    def _add_material(
        self,
        pixels: Array | None = None,
        colour: tuple[float, ...] = (1, 1, 1, 1),
        tiled: bool = False,
        emission: float = 0.0,
    ) -> str:
        self._materials += 1
        name = f"material {self._materials}"
        material = self.spec.add_material(name=name, rgba=colour, specular=0.1, emission=emission)
        if pixels is not None:
            height, width, _ = pixels.shape
            texture = self.spec.add_texture(name=name, width=width, height=height, nchannel=3)
            texture.type = mujoco.mjtTexture.mjTEXTURE_2D
            texture.data = pixels.tobytes()
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
            material.texuniform = tiled
        return name


def _add_box(
    body: Any, area: Rectangle, bottom: float, top: float, group: int, material: str = ""
) -> Any:
    return body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        pos=(*area.centre, (bottom + top) / 2),
        size=np.array([*area.size, top - bottom]) / 2,
        group=group,
        material=material,
        condim=1,
        contype=0,
        conaffinity=int(group != TRIM),
    )


def _add_mesh_geom(body: Any, mesh: str, group: int, material: str = "") -> Any:
    return body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_MESH,
        meshname=mesh,
        material=material,
        group=group,
        contype=0,
        conaffinity=0,
    )


def _coarsen(surfaces: list[Surface]) -> Surface:
    """Join surfaces into one with a tenth of the triangles, by clustering the vertices."""
    vertices = np.vstack([surface.vertices for surface in surfaces])
    firsts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces)])
    faces = np.vstack([s.faces + first for s, first in zip(surfaces, firsts, strict=False)])
    cubes = np.rint(vertices / _COARSE_M).astype(np.int64) @ 4096 ** np.arange(3)
    _, kept, merged = np.unique(cubes, return_index=True, return_inverse=True)
    faces = merged[faces]
    has_area = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Surface(vertices[kept], faces[has_area], (1, 1, 1, 1))


def _area(surface: Surface) -> float:
    a, b, c = surface.vertices[surface.faces.T]
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)


def _solid_parts(surfaces: list[Surface], below_m: float) -> Iterator[Rectangle]:
    """Yield rectangles that cover, from above, the triangles which reach below a height."""
    triangles = np.vstack([surface.vertices[surface.faces] for surface in surfaces])
    triangles = triangles[triangles[..., 2].min(axis=1) < below_m][..., :2]
    if not len(triangles):
        return
    origin = triangles.min(axis=(0, 1))
    cells = np.unique(((triangles - origin) / _CELL_M).astype(np.int32), axis=0)
    solid = np.zeros(cells.max(axis=(0, 1))[::-1] + 1, np.uint8)
    for triangle in cells:
        cv2.fillConvexPoly(solid, triangle, (1,))
    while solid.any():
        row, column = np.argwhere(solid)[0]
        width = np.append(solid[row, column:], 0).argmin()
        depth = np.append(solid[row:, column : column + width].all(axis=1), False).argmin()
        solid[row : row + depth, column : column + width] = 0
        low = origin + np.array([column, row]) * _CELL_M
        yield Rectangle(*low, *(low + np.array([width, depth]) * _CELL_M))
