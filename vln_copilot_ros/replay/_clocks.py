"""Finds the sensors of a bag whose stamps are not on the odometry's clock."""

from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import median

from vln_copilot_ros.messages.topics import is_static
from vln_copilot_ros.worlds.bags.bag import Bag

_SAMPLES = 20
_MAX_AHEAD_S = 0.3  # No reading is recorded before it is taken.
_USUAL_DELAY_S = 0.7
_MAX_DELAY_S = 8.0  # By then the transforms of its time are about to be dropped.


def compare_clocks(
    bag: Bag, odometry: Sequence[str], sensors: Iterable[str], clock: str
) -> tuple[dict[str, float], list[str]]:
    """Compares how long after its stamp each topic's messages were recorded.

    Args:
        bag: The bag.
        odometry: The topics that move the base.
        sensors: The topics to check.
        clock: "stamps" shifts none, "recorded" all, and "auto" those that cannot be right.

    Returns:
        The seconds that put a sensor's stamps at its times of recording, on the odometry's clock,
        for those that are to be shifted; and notes for the user.
    """
    own_s = _measure_delay(bag, {topic for topic in odometry if not is_static(topic)})
    shifts_s, notes = {}, []
    for topic in sensors:
        if own_s is None or (delay_s := _measure_delay(bag, {topic})) is None:
            continue
        gap_s = delay_s - own_s
        side = "behind" if gap_s > 0 else "ahead of"
        found = f"the stamps on {topic} are {abs(gap_s):,.1f} s {side} the odometry's"
        if clock == "recorded" or (clock == "auto" and not -_MAX_AHEAD_S < gap_s < _MAX_DELAY_S):
            shifts_s[topic] = gap_s
            notes.append(f"{found}, so the times of recording were used")
        elif not -_MAX_AHEAD_S < gap_s < _USUAL_DELAY_S:
            notes.append(f"{found}. If that is its clock, and no delay, give --clock recorded")
    return shifts_s, notes


def _measure_delay(bag: Bag, topics: set[str]) -> float | None:
    delays_s = []
    for entry in islice(bag.entries(topics), _SAMPLES):
        message = bag.decoded(entry)
        for stamped in getattr(message, "transforms", [message]) if message else ():
            # A localiser dates its transform ahead, and a robot's joints may have another clock.
            if "odom" in stamped.header.frame_id or stamped is message:
                stamp = stamped.header.stamp
                delays_s.append(entry.nanoseconds / 1e9 - stamp.sec - stamp.nanosec / 1e9)
    return median(delays_s) if delays_s else None
