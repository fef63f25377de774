"""Converts between angles, and finds the direction from one position to another.

Frames follow REP 103: z is up, and yaw grows counter-clockwise from +x. Matterport3D's heading
grows clockwise from +y. Elevation is positive upwards in both. Angles are in radians.
"""

import math

Position = tuple[float, float, float]
HEADINGS = 12  # The directions of a panorama's views.


def wrap(angle_rad: float) -> float:
    """Returns the same angle in [-pi, pi)."""
    return (angle_rad + math.pi) % math.tau - math.pi


def yaw_from_heading(heading_rad: float) -> float:
    """Converts Matterport3D's heading to a yaw: pi/2 - heading, in [-pi, pi)."""
    return wrap(math.pi / 2 - heading_rad)


def heading_from_yaw(yaw_rad: float) -> float:
    """Converts a yaw to Matterport3D's heading: pi/2 - yaw, in [0, 2 pi)."""
    return (math.pi / 2 - yaw_rad) % math.tau


def direction(source: Position, target: Position) -> tuple[float, float]:
    """Returns the yaw and the elevation at which `target` is seen from `source`."""
    (x, y, z), (to_x, to_y, to_z) = source, target
    dx, dy, dz = to_x - x, to_y - y, to_z - z
    return math.atan2(dy, dx), math.atan2(dz, math.hypot(dx, dy))
