"""A small transform buffer. A matrix named a_from_b takes points in frame b to frame a."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vln_copilot_ros.core.errors import TransformError
from vln_copilot_ros.core.records import Array

_HISTORY = 1000
_SLACK_S = 0.005


class Transform(NamedTuple):
    """The pose of `child` in `parent`. A static one has no stamp. The quaternion is x y z w."""

    parent: str
    child: str
    stamp: float | None
    translation: Sequence[float]
    quaternion: Sequence[float]


class Pose(NamedTuple):
    """A place and a heading on the floor, and the planar transform that they make."""

    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, matrix: Array) -> "Pose":
        return cls(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))

    @property
    def xy(self) -> Array:
        return np.array([self.x, self.y])

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return 0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2)

    def apply(self, points: Array) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]) + self.xy)

    def inverse(self) -> "Pose":
        x, y = Pose(0, 0, -self.yaw).apply(-self.xy)
        return Pose(float(x), float(y), -self.yaw)

    def compose(self, other: "Pose") -> "Pose":
        x, y = self.apply(other.xy)
        return Pose(float(x), float(y), self.yaw + other.yaw)

    def as_transform(self, parent: str, child: str, stamp: float | None) -> Transform:
        return Transform(parent, child, stamp, (self.x, self.y, 0.0), self.quaternion)


class TransformBuffer:
    """Interpolates, and never extrapolates. It may be used from several threads."""

    def __init__(self) -> None:
        self._histories: dict[str, deque[Transform]] = {}
        self._lock = Lock()

    def add(self, transform: Transform) -> None:
        """One that is no rigid motion is dropped. If time turns back, so does the history."""
        numbers = [*transform.translation, *transform.quaternion]
        if not all(map(math.isfinite, numbers)) or not any(transform.quaternion):
            return
        new = transform._replace(
            parent=transform.parent.lstrip("/"), child=transform.child.lstrip("/")
        )
        with self._lock:
            history = self._histories.setdefault(new.child, deque(maxlen=_HISTORY))
            while history and not _precedes(history[-1], new):
                history.pop()
            history.append(new)

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Array:
        """target_from_source at `stamp`, or from the latest of each link."""
        with self._lock:
            up, down = self._path(target, source)
            return np.asarray(np.linalg.inv(_chained(down, stamp)) @ _chained(up, stamp))

    def latest(self, target: str, source: str) -> float:
        """The newest stamp that `lookup` can serve; infinite if every link is static."""
        with self._lock:
            up, down = self._path(target, source)
            stamps = [history[-1].stamp for history in up + down]
        return min((stamp for stamp in stamps if stamp is not None), default=math.inf)

    def _path(self, target: str, source: str) -> tuple[list[deque[Transform]], ...]:
        """The links from `source` and from `target` up to their first common ancestor."""
        up, down = self._ancestry(source.lstrip("/")), self._ancestry(target.lstrip("/"))
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise TransformError(
                f"no transform joins the frame {source!r}, whose tree ends at {up[-1]!r}, "
                f"to {target!r}"
            )
        return tuple(
            [self._histories[f] for f in line[: line.index(common)]] for line in (up, down)
        )

    def _ancestry(self, frame: str) -> list[str]:
        line = [frame]
        while line[-1] in self._histories and self._histories[line[-1]][-1].parent not in line:
            line.append(self._histories[line[-1]][-1].parent)
        return line


def _precedes(old: Transform, new: Transform) -> bool:
    if old.stamp is None or new.stamp is None or old.parent != new.parent:
        return False
    return old.stamp < new.stamp


def _chained(histories: list[deque[Transform]], stamp: float | None) -> Array:
    matrix = np.eye(4)
    for history in histories:
        matrix = _at(history, stamp) @ matrix
    return matrix


def _at(history: deque[Transform], stamp: float | None) -> Array:
    first, last = history[0], history[-1]
    if stamp is None or first.stamp is None or last.stamp is None:
        return _between(last, last, 0)
    if not first.stamp - _SLACK_S <= stamp <= last.stamp + _SLACK_S:
        raise TransformError(
            f"the transform from {last.parent!r} to {last.child!r} is known from "
            f"{first.stamp:.2f} to {last.stamp:.2f} s, not at {stamp:.2f} s"
        )
    index = min(bisect_left(history, stamp, key=lambda link: link.stamp or 0), len(history) - 1)
    before, after = history[max(index - 1, 0)], history[index]
    start, end = before.stamp or 0, after.stamp or 0
    return _between(before, after, (stamp - start) / (end - start) if end > start else 0)


def _between(a: Transform, b: Transform, share: float) -> Array:
    sign = 1 if np.dot(a.quaternion, b.quaternion) >= 0 else -1  # q and -q are one rotation.
    quaternion = np.multiply(a.quaternion, 1 - share) + np.multiply(b.quaternion, sign * share)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    matrix[:3, 3] = np.multiply(a.translation, 1 - share) + np.multiply(b.translation, share)
    return matrix
