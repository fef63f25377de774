"""Works out where an agent is from what it saw and did, for a world that does not say."""

import math
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Decision, Observation, RobotPose


def pose_after_look(pose: RobotPose, seen: Observation) -> RobotPose:
    return RobotPose(seen.position, seen.yaw, pose.place and seen.place)


def pose_after_route(pose: RobotPose, decision: Decision) -> RobotPose:
    """At the route's end, facing along its last edge."""
    if len(decision.positions) < 2:
        return pose
    before, end = decision.positions[-2:]
    yaw = math.atan2(end[1] - before[1], end[0] - before[0])
    return RobotPose(end, yaw, pose.place and decision.target)


def pose_after_move(pose: RobotPose, forward_m: float, turn_rad: float) -> RobotPose:
    x, y, z = pose.position
    yaw = wrap(pose.yaw + turn_rad)
    if not forward_m:
        return replace(pose, yaw=yaw)
    return RobotPose((x + forward_m * math.cos(yaw), y + forward_m * math.sin(yaw), z), yaw)


def distance_left_m(decision: Decision, pose: RobotPose | None) -> float:
    """The metres to the end of the route's nearest edge, and on from there to the route's end.

    Without a pose, it is the whole route's length.
    """
    points = np.reshape(decision.positions, (-1, 3))
    edges = np.diff(points, axis=0)
    lengths = np.linalg.norm(edges, axis=1)
    if pose is None or not len(edges):
        return float(lengths.sum())
    offsets = pose.position - points[:-1]
    along = ((offsets * edges).sum(axis=1) / np.maximum(lengths**2, 1e-9)).clip(0, 1)
    nearest = int(np.linalg.norm(offsets - along[:, None] * edges, axis=1).argmin())
    return math.dist(pose.position, points[nearest + 1]) + float(lengths[nearest + 1 :].sum())
