"""Choosing a scorer from text. Today the parser makes an intent of it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.language.intents import Confirm, Explore, GoTo, subgoals
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.language.patterns import split_destinations
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.scripted import explore, score_scripted

Scorer = Callable[[TopoMap, Sequence[str]], Scores]


def legs(instruction: str, names: Mapping[str, str]) -> list[str]:
    *earlier, last = split_destinations(instruction, names)
    return [*earlier, instruction if instruction in names.values() else last]


def choose_scorer(instruction: str, names: Mapping[str, str], policy: Policy) -> Scorer:
    taught = {name: place for place, name in names.items() if name == instruction}
    goals = subgoals(parse(instruction, names, taught))
    goal = next(
        (goal for goal in reversed(goals) if isinstance(goal, GoTo | Explore | Confirm)), None
    )
    if goal is None:
        return policy.score
    return explore if isinstance(goal, Explore) else partial(score_scripted, goal, policy)
