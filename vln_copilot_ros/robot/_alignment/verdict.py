"""Decides whether the localiser's frame is the map's, has moved, or cannot be told.

The limits were chosen on training floors, with the measure of docs/results/localisation.md.
"""

import math
from typing import Literal, NamedTuple

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.robot._alignment.matching import MIN_HOLD_M, NEAREST, Match, is_sound
from vln_copilot_ros.robot._alignment.outline import Evidence, Fit, Outline, hold_m
from vln_copilot_ros.robot._alignment.search import is_same_pose, search_everywhere
from vln_copilot_ros.robot._alignment.stored_scans import StoredScans
from vln_copilot_ros.robot._frame_watch import JUMP_M, JUMP_RAD, is_jump
from vln_copilot_ros.robot.transforms import Pose

Finding = Literal["right", "unproven", "moved", "ambiguous", "different", "unmapped"]

NOISE = 1.2  # A localiser's pose may be this many jumps off for a moment, and yet be right,
LASTING = 0.85  # and this many for long.
_CANDIDATES = 8
_MIN_COMPARED_M = 2.0  # With less, a scan says nothing about a pose.
_MARGIN_M = 1.5  # Two poses whose scores are nearer than this fit equally well,
_MARGIN = 0.15  # and so do two whose scores differ by less than this fraction.
# The shared metres and the agreement that a pose needs, by what else speaks for it.
_BY_BOTH = (1.0, 0.4)  # The localiser and the odometry.
_BY_ODOMETRY = (1.5, 0.65)
_BY_LOCALISER = (2.0, 0.55)
_BY_NOTHING = (6.0, 0.65)
# Such a pose must also have this score, and explain this fraction of the scan.
_MIN_SCORE_M = 6.0
_MIN_EXPLAINED = 0.6
# The localiser's own pose is proved by either of these.
_SURE = (3.0, 0.85)
_SURE_SCORE_M = 3.0
_BEYOND_DOUBT = (5.0, 0.92)  # Shared metres and agreement, of one fit that shows an offset.
_CHANGE_M = 3.0  # Of score, which a moved cupboard may cost the right pose.


class Verdict(NamedTuple):
    """What a scan says of the localiser's frame.

    Attributes:
        finding: The frame is `right`; is `unproven`, since the scan fits loosely or could slide; or
            has `moved`. Or else the scan is `ambiguous`, is `different` from what the map has there
            and anywhere, or shows only what is `unmapped`.
        match: The one that the finding rests on.
        rival: Of an ambiguous scan, the second pose. At a start that is `right` or has `moved`, a
            pose that would fit as well if a door has opened there, if there is one.
    """

    finding: Finding
    match: Match
    rival: Pose | None = None


def judge_start(scan: Outline, stored: StoredScans) -> Verdict:
    """Judges a frame of which nothing is known, as at the start of a session."""
    claimed = match_near(scan, stored, scan.pose)
    matches = _search(scan, stored, claimed)
    best = matches[0]
    evidence = claimed.evidence
    leads = evidence.score > _tie_with(best.evidence.score)
    if evidence.reaches(*_BY_LOCALISER) and not is_off(claimed, NOISE):
        is_sure = evidence.reaches(*_SURE)
        if leads and claimed.is_held and (is_sure or evidence.score >= _SURE_SCORE_M):
            return Verdict("right", claimed, _find_look_alike(claimed, matches))
        if leads or _may_have_changed(evidence, best.evidence):
            return Verdict("unproven", claimed)
        if is_sure or not _is_convincing(best, scan):
            return Verdict("ambiguous", claimed, best.pose)
    if leads and _is_convincing(claimed, scan) and is_same_pose(claimed.pose, scan.pose):
        return Verdict("moved", claimed)
    if not _is_convincing(best, scan):
        return Verdict(
            "unmapped" if evidence.compared_m < _MIN_COMPARED_M else "different", claimed
        )
    rivals = (other for other in matches if not is_same_pose(other.pose, best.pose))
    if (rival := next(rivals, None)) and rival.evidence.score > _tie_with(best.evidence.score):
        return Verdict("ambiguous", best, rival.pose)
    return Verdict("moved", best.widened(), _find_look_alike(best, matches))


def judge_steady(scan: Outline, stored: StoredScans, jumps: float) -> Verdict:
    """Judges a frame that was right, and has not jumped. It may have drifted by `jumps` jumps."""
    claimed = match_near(scan, stored, scan.pose).widened()
    evidence = claimed.evidence
    if evidence.compared_m < _MIN_COMPARED_M or evidence.reaches(*_BY_LOCALISER):
        return Verdict("moved" if is_off(claimed, jumps) else "right", claimed)
    verdict = judge_start(scan, stored)  # The robot may have been carried off, unnoticed.
    if verdict.finding != "moved" and evidence.reaches(*_BY_BOTH):
        return Verdict("right", claimed)
    return verdict


def judge_jump(scan: Outline, stored: StoredScans, carried: Pose) -> Verdict:
    """Judges a frame that has jumped. By its odometry, the robot's scan has the pose `carried`."""
    followed = match_near(scan, stored, carried).widened()
    claimed = match_near(scan, stored, scan.pose)
    is_beaten = followed.evidence.score < _tie_with(claimed.evidence.score)
    if is_beaten or not followed.evidence.reaches(*_BY_ODOMETRY):
        may_be_drift = is_same_pose(carried, scan.pose)
        return judge_steady(scan, stored, NOISE) if may_be_drift else judge_start(scan, stored)
    has_moved = is_off(followed, LASTING) or is_jump(followed.pose, scan.pose)
    return Verdict("moved" if has_moved else "right", followed)


def match_near(scan: Outline, stored: StoredScans, guess: Pose) -> Match:
    """Fits a scan to the stored ones around a guess."""
    return Match.near(scan, list(stored.around(guess.xy, NEAREST).values()), guess)


def is_off(match: Match, jumps: float) -> bool:
    """Returns whether the stored scans fit clearly better over `jumps` jumps from the claim.

    One of them alone must be farther off than NOISE, since its own pose was noisy too.
    """
    fits = [fit for fit in match.fits if is_sound(fit) or fit is match.fits[0]]
    limit = jumps if all(_count_jumps(fit) > jumps for fit in fits) else NOISE
    return any(_count_jumps(fit) > limit and _beats_claim(fit) for fit in fits)


def _beats_claim(fit: Fit) -> bool:
    """A loose fit must gain much, or a wardrobe along one wall would pass for a shift."""
    if fit.evidence.reaches(*_BEYOND_DOUBT) and hold_m(fit.information) >= MIN_HOLD_M:
        return True  # Along a hallway it gains little, since only the ends and doorways tell.
    gain_m = fit.evidence.balance_m - Fit(fit.scan, fit.stored, fit.scan.pose).evidence.balance_m
    return gain_m > max(_MARGIN_M, 0 if is_sound(fit) else fit.evidence.shared_m / 2)


def _count_jumps(fit: Fit) -> float:
    """Measures half way to the stored scan, where an error in the yaw of either matters least."""
    halfway = (fit.stored.centre - fit.scan.centre) / 2
    metres = math.dist(fit.pose.apply(halfway), fit.scan.pose.apply(halfway))
    return max(metres / JUMP_M, abs(wrap(fit.pose.yaw)) / JUMP_RAD)


def _search(scan: Outline, stored: StoredScans, claimed: Match) -> list[Match]:
    """Returns `claimed` and the matches at the likeliest poses on the whole map, the best first."""
    outlines = list(stored.around(scan.centre).values())
    poses = search_everywhere(scan, outlines, _CANDIDATES) if outlines else []
    matches = [claimed, *(Match.near(scan, outlines, pose) for pose in poses)]
    return sorted(matches, key=lambda match: -match.evidence.score)


def _find_look_alike(match: Match, others: list[Match]) -> Pose | None:
    """Returns another pose that ties with `match`, if stored obstacles may have gone from both."""

    def score(each: Match) -> float:
        return each.evidence.score + each.evidence.gone_m

    rivals = (other for other in others if not is_same_pose(other.pose, match.pose))
    return next((rival.pose for rival in rivals if score(rival) > _tie_with(score(match))), None)


def _tie_with(score: float) -> float:
    """Returns the score above which a pose fits as well as one that has `score`."""
    return score - max(_MARGIN_M, _MARGIN * score)


def _may_have_changed(claimed: Evidence, rival: Evidence) -> bool:
    """Returns whether a change to the home explains why a like room fits better than the claim.

    A shut door is enough for that. Things that are added hide walls, but let no beam through one.
    """
    sees_through = claimed.gone_m > rival.gone_m + 1
    return rival.score - claimed.score < _CHANGE_M * (1 if sees_through else 2)


def _is_convincing(match: Match, scan: Outline) -> bool:
    is_explained = match.evidence.shared_m >= _MIN_EXPLAINED * scan.length_m
    is_strong = match.evidence.reaches(*_BY_NOTHING) and match.evidence.score >= _MIN_SCORE_M
    return is_strong and is_explained and match.is_held
