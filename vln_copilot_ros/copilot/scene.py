"""What the language model is told of an episode: captions, and never an annotation."""

from collections.abc import Sequence
from itertools import groupby

from vln_copilot_ros.core.records import Candidate, Observation, Situation
from vln_copilot_ros.perception.captioners.base import consensus

MAX_CANDIDATES = 8
MAX_TRAJECTORY_CAPTIONS = 4


def describe(instruction: str, seen: Sequence[Observation], pictures: bool = False) -> Situation:
    """At the last of the episode's observations. Ways that look alike are told of once."""
    here = seen[-1]
    views = {here.views[way.view].caption: here.views[way.view] for way in here.waypoints}
    ways = [Candidate(text, view.thumbnail if pictures else b"") for text, view in views.items()]
    passed = (
        text
        for text, _ in groupby(map(place_caption, seen[-1 - MAX_TRAJECTORY_CAPTIONS : -1]))
        if text
    )
    return Situation(instruction, place_caption(here), tuple(ways[:MAX_CANDIDATES]), tuple(passed))


def place_caption(seen: Observation) -> str:
    level = [view.caption for view in seen.views if abs(view.elevation) < 0.1]
    return seen.caption or consensus(level or [view.caption for view in seen.views])
