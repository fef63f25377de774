"""Keeps a map and the localiser's frame in agreement, from one scan to the next."""

import math
from collections.abc import Callable

from vln_copilot_ros.core.geometry import Position, wrap
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.memory._moving import Moves, unmoved_id
from vln_copilot_ros.memory.places import PlaceList
from vln_copilot_ros.robot._alignment import verdict as judging
from vln_copilot_ros.robot._alignment.matching import is_sound
from vln_copilot_ros.robot._alignment.outline import Outline
from vln_copilot_ros.robot._alignment.pose_graph import plan_moves
from vln_copilot_ros.robot._alignment.stored_scans import StoredScans
from vln_copilot_ros.robot._alignment.verdict import LASTING, NOISE, Verdict
from vln_copilot_ros.robot._frame_watch import JUMP_M, JUMP_RAD, is_jump
from vln_copilot_ros.robot.transforms import Pose

# How far the odometry may drift for each metre that it goes.
_DRIFT_M = 0.05
_DRIFT_RAD = math.radians(0.7)
_SLIP_RAD = math.radians(10)  # And in the turns of a panorama.
_ELSEWHERE_M = 1.0  # An offset that is seen again this far on is not the localiser's noise.
_OTHER_PART_M = 2.0


class FrameTracker:
    """Remembers when the frame was last known to be the map's, and judges each scan by that.

    `read` gives the stored observation that has a number. Each `odometry` is the robot's pose in
    the odometry's frame, and each `map_from_odom` is the localiser's correction.
    """

    def __init__(self, read: Callable[[int], Observation]) -> None:
        self._stored = StoredScans(read)
        self._map_id = ""
        self._trusted: tuple[Pose, Pose] | None = None  # The odometry and the correction then.
        self._is_guess = False  # Whether the places were moved to one of two likely poses.
        self._off_at: Pose | None = None  # The odometry, where a small offset was first seen.
        self._fitted_at: Pose | None = None  # Likewise, where the frame first fitted loosely.
        self._first_anchor: dict[str, Position] = {}  # A SLAM node holds its first pose fixed.
        self._last_anchor: dict[str, Position] = {}  # The place by which the others last moved.

    def update(self, directory: PlaceList) -> None:
        """Takes in the map's present places. Of another map, nothing is known yet."""
        self._stored.update(directory)
        if unmoved_id(directory.map_id) != self._map_id:
            self._map_id = unmoved_id(directory.map_id)
            self._trusted, self._is_guess = None, False
            self._first_anchor, self._last_anchor = {}, {}
        first = {place.id: place.position for place in self._stored.mapped[:1]}
        self._first_anchor = self._first_anchor or first

    @property
    def is_new(self) -> bool:
        """Whether the frame has never been known to be this map's."""
        return self._trusted is None

    def trust(self, odometry: Pose, map_from_odom: Pose) -> None:
        """Notes that the frame is the map's now."""
        self._trusted = odometry, map_from_odom
        self._is_guess = False

    def doubt(self) -> None:
        """Notes that the places were moved on a guess, which needs a scan with no look-alike."""
        self._trusted = self._fitted_at = None
        self._is_guess = True

    def is_unchanged(self, odometry: Pose, map_from_odom: Pose) -> bool:
        """Returns whether the frame was right, and has had only small corrections since."""
        if self._trusted is None:
            return False
        return not is_jump(self._trusted[1].compose(odometry), map_from_odom.compose(odometry))

    def is_steady(self, odometry: Pose, map_from_odom: Pose) -> bool:
        """Returns whether the frame was right, and has since moved no more than odometry drifts."""
        if self._trusted is None:
            return False
        then, correction = self._trusted
        metres = math.dist(then.xy, odometry.xy)
        before, now = correction.compose(odometry), map_from_odom.compose(odometry)
        return (
            math.dist(before.xy, now.xy) <= JUMP_M + _DRIFT_M * metres
            and abs(wrap(now.yaw - before.yaw)) <= JUMP_RAD + _SLIP_RAD + _DRIFT_RAD * metres
        )

    def raises_doubt(self, scan: Outline) -> bool:
        """Returns whether part of a scan, such as a depth image, speaks against a steady frame."""
        match = judging.match_near(scan, self._stored, scan.pose)
        is_disputed = match.evidence.disputed_m > 1 and not any(map(is_sound, match.fits))
        return is_disputed or judging.is_off(match, NOISE)

    def judge(self, scan: Outline, odometry: Pose, map_from_odom: Pose) -> Verdict:
        """Judges the frame by a scan all round. If it is right, it is trusted from now on."""
        if self._trusted is None:
            verdict = judging.judge_start(scan, self._stored)
        elif self.is_steady(odometry, map_from_odom):
            persists = self._off_at and math.dist(self._off_at.xy, odometry.xy) > _ELSEWHERE_M
            verdict = judging.judge_steady(scan, self._stored, LASTING if persists else NOISE)
        else:
            carried = self._trusted[1].compose(map_from_odom.inverse()).compose(scan.pose)
            verdict = judging.judge_jump(scan, self._stored, carried)
        if not self._is_guess:
            verdict = self._prove_by_repeat(verdict, odometry)
        elif verdict.finding == "right" and verdict.rival:
            verdict = Verdict("unproven", verdict.match)
        is_right = verdict.finding == "right"
        is_off = is_right and judging.is_off(verdict.match, LASTING)
        self._off_at = (self._off_at or odometry) if is_off else None
        if is_right:
            self.trust(odometry, map_from_odom)
        return verdict

    def plan_moves(self, verdict: Verdict) -> Moves:
        """Returns the moves that bring the places into a frame that was found to have moved."""
        outlines = self._stored.around(verdict.match.pose.xy)
        # A new session's frame need share no point with the old one.
        anchors = {} if self.is_new else self._first_anchor | self._last_anchor
        moves = plan_moves(verdict.match, self._stored.mapped, outlines, anchors)
        nearest = next(iter(outlines))
        self._last_anchor = {nearest: moves[nearest][0]}
        if self.is_new:
            self._first_anchor = self._last_anchor
        return moves

    def _prove_by_repeat(self, verdict: Verdict, odometry: Pose) -> Verdict:
        """In a home that has changed all over, loose fits in two parts of it prove the frame."""
        if verdict.finding != "unproven":
            self._fitted_at = None
        elif verdict.match.is_held:
            self._fitted_at = self._fitted_at or odometry
            if math.dist(self._fitted_at.xy, odometry.xy) > _OTHER_PART_M:
                return verdict._replace(finding="right")
        return verdict
