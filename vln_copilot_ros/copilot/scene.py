"""Describes an episode to the language model, from captions and never from ground truth."""

from collections.abc import Sequence
from itertools import groupby

from vln_copilot_ros.core.records import Candidate, Observation, Situation
from vln_copilot_ros.perception.captioners.base import consensus

MAX_CANDIDATES = 8
MAX_TRAJECTORY_CAPTIONS = 4


def describe(instruction: str, seen: Sequence[Observation], pictures: bool = False) -> Situation:
    """Puts the agent's present situation into words.

    Candidates that have the same caption are listed once.

    Args:
        instruction: What the agent was told to do.
        seen: The episode's observations, oldest first. The last is of the current place.
        pictures: Whether each candidate carries its thumbnail.
    """
    here = seen[-1]
    views = (here.views[waypoint.view] for waypoint in here.waypoints)
    thumbnails = {view.caption: view.thumbnail if pictures else b"" for view in views}
    candidates = [Candidate(caption, thumbnail) for caption, thumbnail in thumbnails.items()]
    passed = map(place_caption, seen[-1 - MAX_TRAJECTORY_CAPTIONS : -1])
    return Situation(
        instruction=instruction,
        place=place_caption(here),
        candidates=tuple(candidates[:MAX_CANDIDATES]),
        trajectory=tuple(caption for caption, _ in groupby(passed) if caption),
    )


def place_caption(seen: Observation) -> str:
    """Returns the place's own caption, or else the most typical caption of its level views."""
    level = [view.caption for view in seen.views if abs(view.elevation) < 0.1]
    return seen.caption or consensus(level or [view.caption for view in seen.views])
