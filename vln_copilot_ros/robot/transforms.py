"""A small transform buffer. A matrix named a_from_b takes points in frame b to frame a."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from functools import reduce
from threading import Lock
from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.errors import TransformError
from vln_copilot_ros.core.records import Array

_CACHE_S = 10.0  # A link keeps the transforms that are this near to its latest, as in tf2.
_MAX_HISTORY = 5000  # And no more than these.
_SLACK_S = 0.005  # A stamp may lie this far outside a link's history.


class Transform(NamedTuple):
    """The pose of `child` in `parent`. A static one has no stamp. The quaternion is x y z w."""

    parent: str
    child: str
    stamp: float | None
    translation: Sequence[float]
    quaternion: Sequence[float]


class Pose(NamedTuple):
    """A position in metres and a yaw in radians, which also serve as a planar transform."""

    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, matrix: Array) -> "Pose":
        """Projects a 4 x 4 transform onto the floor."""
        return cls(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))

    @property
    def xy(self) -> Array:
        return np.array([self.x, self.y])

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return 0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2)

    @property
    def matrix(self) -> Array:
        """The same transform as a 4 x 4."""
        link = self.as_transform("", "", None)
        return _interpolate(link, link, 0)

    def apply(self, points: Array) -> Array:
        """Takes points (..., 2) from this pose's own frame to the frame that it is given in."""
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]) + self.xy)

    def inverse(self) -> "Pose":
        return Pose(0, 0, -self.yaw).compose(Pose(-self.x, -self.y, 0))

    def compose(self, other: "Pose") -> "Pose":
        """Takes a pose from this pose's own frame to the frame that it is given in."""
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        x = self.x + cos * other.x - sin * other.y
        y = self.y + sin * other.x + cos * other.y
        return Pose(float(x), float(y), self.yaw + other.yaw)

    def as_transform(self, parent: str, child: str, stamp: float | None) -> Transform:
        return Transform(parent, child, stamp, (self.x, self.y, 0.0), self.quaternion)


class TransformBuffer:
    """Keeps a tree of frames with their recent transforms, as tf2 does, but without ROS.

    It interpolates, and never extrapolates. It may be used from several threads.
    """

    def __init__(self) -> None:
        self._histories: dict[str, deque[Transform]] = {}
        self._lock = Lock()

    def add(self, transform: Transform) -> None:
        """Stores a transform in the order of its stamp, however late it comes.

        As in tf2, one is ignored if it is no rigid motion, repeats a stamp, or is over 10 s older
        than its link's latest.
        """
        numbers = [*transform.translation, *transform.quaternion, transform.stamp or 0]
        if not all(map(math.isfinite, numbers)) or not any(transform.quaternion):
            return
        new = transform._replace(
            parent=transform.parent.lstrip("/"), child=transform.child.lstrip("/")
        )
        with self._lock:
            history = self._histories.get(new.child)
            if not history or new.stamp is None or history[-1].stamp is None:
                self._histories[new.child] = deque([new])
            else:
                _insert(history, new)

    def forget(self, child: str | None = None) -> None:
        """Drops one frame's moving transforms, or all, as a clock that has jumped back requires."""
        with self._lock:
            for frame, history in list(self._histories.items()):
                if history[-1].stamp is not None and (child or frame).lstrip("/") == frame:
                    del self._histories[frame]

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Array:
        """Returns the 4 x 4 target_from_source at `stamp`, or from the latest of each link.

        Raises:
            TransformError: The frames are not joined, or a link is not known at that time. With no
                stamp: one link is over 10 s behind another, so that no time is known to both.
        """
        with self._lock:
            up, down = self._find_links(target, source)
            if stamp is None and len(up) + len(down) > 1:
                _check_common_time(up + down)
            matrix = _chain(up, stamp)
            return _invert(_chain(down, stamp)).dot(matrix) if down else matrix

    def latest(self, target: str, source: str) -> float:
        """Returns the newest stamp that `lookup` can serve; infinite if every link is static."""
        with self._lock:
            up, down = self._find_links(target, source)
            stamps = [history[-1].stamp for history in up + down]
        return min((stamp for stamp in stamps if stamp is not None), default=math.inf)

    def _find_links(self, target: str, source: str) -> tuple[list[deque[Transform]], ...]:
        """Returns the links from `source` and from `target` up to their first common ancestor."""
        up = self._list_ancestors(source.lstrip("/"))
        down = self._list_ancestors(target.lstrip("/"))
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise TransformError(
                f"no transform joins the frame {source!r}, whose tree ends at {up[-1]!r}, "
                f"to {target!r}"
            )
        return tuple(
            [self._histories[f] for f in line[: line.index(common)]] for line in (up, down)
        )

    def _list_ancestors(self, frame: str) -> list[str]:
        line = [frame]
        while line[-1] in self._histories and self._histories[line[-1]][-1].parent not in line:
            line.append(self._histories[line[-1]][-1].parent)
        return line


def _stamp_of(link: Transform) -> float:
    return link.stamp or 0


def _insert(history: deque[Transform], new: Transform) -> None:
    if _stamp_of(new) > _stamp_of(history[-1]):
        if new.parent != history[-1].parent:
            history.clear()
        history.append(new)
    elif new.parent == history[-1].parent:
        index = bisect_left(history, _stamp_of(new), key=_stamp_of)
        if history[index].stamp != new.stamp:
            history.insert(index, new)
    oldest = _stamp_of(history[-1]) - _CACHE_S
    while len(history) > _MAX_HISTORY or _stamp_of(history[0]) < oldest:
        history.popleft()


def _check_common_time(histories: list[deque[Transform]]) -> None:
    moving = sorted((h[-1] for h in histories if h[-1].stamp is not None), key=_stamp_of)
    if moving and (lag_s := _stamp_of(moving[-1]) - _stamp_of(moving[0])) > _CACHE_S:
        raise TransformError(
            f"the transform from {moving[0].parent!r} to {moving[0].child!r} has been silent for "
            f"{lag_s:.0f} s"
        )


def _chain(histories: list[deque[Transform]], stamp: float | None) -> Array:
    matrices = [_sample(history, stamp) for history in reversed(histories)]
    return reduce(np.dot, matrices) if matrices else np.eye(4)


def _invert(matrix: Array) -> Array:
    inverse = matrix.T.copy()
    inverse[3, :3] = 0
    inverse[:3, 3] = -inverse[:3, :3].dot(matrix[:3, 3])
    return inverse


def _sample(history: deque[Transform], stamp: float | None) -> Array:
    first = history[0]
    last = history[-1]
    if stamp is None or first.stamp is None or last.stamp is None or stamp == last.stamp:
        return _interpolate(last, last, 0)
    if not first.stamp - _SLACK_S <= stamp <= last.stamp + _SLACK_S:
        raise TransformError(
            f"the transform from {last.parent!r} to {last.child!r} is known from "
            f"{first.stamp:.2f} to {last.stamp:.2f} s, not at {stamp:.2f} s"
        )
    index = min(bisect_left(history, stamp, key=_stamp_of), len(history) - 1)
    before = history[max(index - 1, 0)]
    after = history[index]
    start = before.stamp or 0
    end = after.stamp or 0
    return _interpolate(before, after, (stamp - start) / (end - start) if end > start else 0)


def _interpolate(a: Transform, b: Transform, fraction: float) -> Array:
    """It uses no arrays on the way, since each control period makes dozens of these calls."""
    translation, quaternion = a.translation, a.quaternion
    if fraction:
        sign = 1 if np.dot(a.quaternion, b.quaternion) >= 0 else -1  # q and -q are one rotation.
        quaternion = _mix(a.quaternion, 1 - fraction, b.quaternion, sign * fraction)
        translation = _mix(a.translation, 1 - fraction, b.translation, fraction)
    length = math.hypot(*quaternion) / math.sqrt(2)  # This gives each product its factor of 2.
    x, y, z, w = (part / length for part in quaternion)
    return np.array(
        [
            [1 - y * y - z * z, x * y - z * w, x * z + y * w, translation[0]],
            [x * y + z * w, 1 - x * x - z * z, y * z - x * w, translation[1]],
            [x * z - y * w, y * z + x * w, 1 - x * x - y * y, translation[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def _mix(a: Sequence[float], a_weight: float, b: Sequence[float], b_weight: float) -> list[float]:
    return [p * a_weight + q * b_weight for p, q in zip(a, b, strict=True)]
