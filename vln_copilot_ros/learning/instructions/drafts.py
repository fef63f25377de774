"""The first stage, and half of the second: the speaker drafts, and the navigator tries."""

import random
from dataclasses import dataclass

from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.simulated_rollout import simulate_rollouts
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import Speaker
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS

_TRIES = 5


@dataclass(frozen=True)
class Draft:
    stands: list[Observation]
    length_m: float
    text: str
    followed: bool


def write_drafts(
    bank: MemoryBank, count: int, speaker: Speaker, policy: Policy, rng: random.Random
) -> list[Draft]:
    """For up to `count` different paths, none of which is a success without moving."""
    routes: dict[tuple[str, ...], Route] = {}
    for _ in range(_TRIES * count):
        route = bank.draw_route(rng) if len(routes) < count else None
        if route and bank.length_m(route) >= RADIUS_M:
            routes[route.places] = Route(route.places, rng.choice(VIEW_DIRECTIONS)[0])
    if not routes:
        raise InputError(f"no two of its {len(bank.seen)} places are {RADIUS_M:g} m apart")
    atlas = RouteFeaturizer(speaker.reader, bank.seen.values())
    texts = speaker.write([atlas.inputs(route) for route in routes.values()])
    lessons = list(zip(texts, routes.values(), strict=True))
    tried = progress(simulate_rollouts(policy, bank, lessons), "trying drafts", total=len(lessons))
    return [
        Draft(bank.walk(route), bank.length_m(route), text, bool(success))
        for (text, route), (success, _) in zip(lessons, tried, strict=True)
    ]
