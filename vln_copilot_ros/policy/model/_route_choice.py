"""Turns a route planner's beliefs about where the goal is into the scores of one step."""

from typing import NamedTuple

import numpy as np

from vln_copilot_ros.core.records import Array

# These were chosen on training buildings that a trial run held out.
_FRONTIER_COST_PER_M = 0.2  # A frontier is only a look, so the way there must be worth it.
_END_COST_PER_M = 0.03  # Of two ends that fit equally, the one nearer to the start wins.
_CURIOSITY = 1.3  # What exploring gains over stopping, at the first step on an empty map.
_COST_PER_VISIT = 0.3  # The longer a search has failed, the less another look is worth.
_MAPPED_COST = 3.0  # On a nearly complete map, little lies beyond a frontier.
_MAX_COSTED_VISITS = 14


class Candidates(NamedTuple):
    """The N places that the planner has scored. Each field is (N,).

    Attributes:
        logits: That the goal is at a mapped place, or at or beyond a frontier.
        mapped: False for a frontier.
        from_here: The path lengths in metres, infinite with no path.
        from_start: The same, from the episode's start.
    """

    logits: Array
    mapped: Array
    from_here: Array
    from_start: Array


def weigh_choices(candidates: Candidates, choosable: Array, ends: Array) -> Array:
    """Return the logits of stopping, and of each `choosable` place.

    To stop is to go back to the best of `ends`, the visited places that can still end the walk.
    The best frontier gets the probability of all frontiers together. Otherwise the agent would stop
    at 20% whenever the other 80% is spread over five frontiers.

    Args:
        candidates: The places.
        choosable: Indices into them, like `ends`.
        ends: It includes the place where the agent stands.
    """
    logits, mapped, from_here, from_start = candidates
    logits = logits - _END_COST_PER_M * np.minimum(from_start, 30)
    frontiers = choosable[~mapped[choosable]]
    if len(frontiers):
        costed = logits[frontiers] - _FRONTIER_COST_PER_M * np.minimum(from_here[frontiers], 15)
        total = np.logaddexp.reduce(costed) + _CURIOSITY - _MAPPED_COST * mapped.mean() ** 2
        total -= _COST_PER_VISIT * min(len(ends) - 1, _MAX_COSTED_VISITS)
        logits[frontiers] = costed + total - costed.max()
    return np.append(logits[ends].max(), logits[choosable])
