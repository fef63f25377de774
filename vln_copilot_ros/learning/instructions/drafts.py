"""Drafts instructions with the speaker, and tests whether a policy can follow them."""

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

_TRIES = 5  # Draws for each path wanted, since some repeat or are too short.


@dataclass(frozen=True)
class Draft:
    """The speaker's instruction for one path.

    `stands` has the observation at each place of the path. `followed` is true if the policy reached
    its end.
    """

    stands: list[Observation]
    length_m: float
    text: str
    followed: bool


def write_drafts(
    bank: MemoryBank, count: int, speaker: Speaker, policy: Policy, rng: random.Random
) -> list[Draft]:
    """Draft instructions for up to `count` different paths, each at least 3 m long."""
    routes: dict[tuple[str, ...], Route] = {}
    for _ in range(_TRIES * count):
        route = bank.draw_route(rng) if len(routes) < count else None
        if route and bank.length_m(route) >= RADIUS_M:
            routes[route.places] = Route(route.places, rng.choice(VIEW_DIRECTIONS)[0])
    if not routes:
        raise InputError(f"no two of its {len(bank.seen)} places are {RADIUS_M:g} m apart")
    featurizer = RouteFeaturizer(speaker.reader, bank.seen.values())
    texts = speaker.write([featurizer.inputs(route) for route in routes.values()])
    instructed = list(zip(texts, routes.values(), strict=True))
    tried = progress(
        simulate_rollouts(policy, bank, instructed), "trying drafts", total=len(instructed)
    )
    return [
        Draft(
            stands=bank.walk(route),
            length_m=bank.length_m(route),
            text=text,
            followed=bool(success),
        )
        for (text, route), (success, _) in zip(instructed, tried, strict=True)
    ]
