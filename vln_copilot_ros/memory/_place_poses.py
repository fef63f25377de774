"""Moves a map's places, and with each all that was seen from it.

A panorama is stored as it was taken, beside the pose that its place had then. It is therefore
relative to its place, and a map that never moves reads back exactly as it was written.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.records import Observation, View


class _Shift(NamedTuple):
    """The rigid motion that takes a place from one position to another, and turns it about z."""

    before: Position
    after: Position
    turn_rad: float

    def vector(self, vector: Position) -> Position:
        x, y, z = vector
        cos, sin = math.cos(self.turn_rad), math.sin(self.turn_rad)
        return cos * x - sin * y, sin * x + cos * y, z

    def point(self, point: Position) -> Position:
        before, after = self.before, self.after
        x, y, z = self.vector((point[0] - before[0], point[1] - before[1], point[2] - before[2]))
        return after[0] + x, after[1] + y, after[2] + z

    def yaw(self, yaw: float) -> float:
        return wrap(yaw + self.turn_rad)


def move_places(database: Connection, moves: Mapping[str, tuple[Position, float]]) -> None:
    """Put each place at a position, and turn it by an angle, within the open transaction.

    A frontier that is not given moves with the first of its neighbours that is.
    """
    rows = database.execute("SELECT id, x, y, z, latest_observation FROM places").fetchall()
    positions = {place: (x, y, z) for place, x, y, z, _ in rows}
    frontiers = {place for place, *_, latest in rows if latest is None}
    for place, (position, turn_rad) in moves.items():
        if place not in positions:
            raise MapError(f"the map has no place {place[:100]!r}")
        if len(position) != 3 or not math.isfinite(sum(position) + turn_rad):
            raise MapError(f"{place} needs a finite x, y, z and turn, got {position}, {turn_rad}")
    shifts = {place: _Shift(positions[place], *move) for place, move in moves.items()}
    for a, b in database.execute("SELECT a, b FROM edges ORDER BY first_observation").fetchall():
        for place, frontier in ((a, b), (b, a)):
            if place in moves and frontier in frontiers:
                shifts.setdefault(frontier, shifts[place])
    database.executemany(
        "UPDATE places SET x = ?, y = ?, z = ?, yaw = yaw + ?, "
        "moved_after = (SELECT max(id) FROM panoramas) WHERE id = ?",
        [(*shift.point(positions[p]), shift.turn_rad, p) for p, shift in shifts.items()],
    )


def at_present_poses(database: Connection, panorama: int, seen: Observation) -> Observation:
    """An observation of a stored panorama, after every move since that was stored."""
    query = "SELECT x, y, z, yaw FROM places WHERE id = ? AND moved_after >= ?"
    for x, y, z, yaw in database.execute(query, (seen.place, panorama)).fetchall():
        ((old_x, old_y, old_z, old_yaw),) = database.execute(
            "SELECT x, y, z, yaw FROM panorama_poses WHERE panorama = ?", (panorama,)
        ).fetchall()
        seen = _shifted(seen, _Shift((old_x, old_y, old_z), (x, y, z), yaw - old_yaw))
    waypoints = []
    for waypoint in seen.waypoints:  # Each is a place, with a pose of its own.
        moved = database.execute(query, (waypoint.place, panorama)).fetchall()
        waypoints.append(replace(waypoint, position=moved[0][:3]) if moved else waypoint)
    return replace(seen, waypoints=tuple(waypoints))


def _shifted(seen: Observation, shift: _Shift) -> Observation:
    cut = -round(math.degrees(shift.turn_rad)) % 360  # There is a range for each degree.
    return replace(
        seen,
        position=shift.point(seen.position),
        yaw=shift.yaw(seen.yaw),
        views=tuple(_shifted_view(view, shift) for view in seen.views),
        boxes=tuple(replace(box, yaw=shift.yaw(box.yaw)) for box in seen.boxes),
        ranges=seen.ranges[cut:] + seen.ranges[:cut],
    )


def _shifted_view(view: View, shift: _Shift) -> View:
    geometry = view.geometry and replace(view.geometry, offset=shift.vector(view.geometry.offset))
    return replace(view, yaw=shift.yaw(view.yaw), geometry=geometry)
