"""Offline adaptation: back-translation on a saved map, evaluated on held-back routes."""

import random
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from vln_copilot_ros.benchmarks.scores.comparison import paired_difference
from vln_copilot_ros.benchmarks.scores.metrics import RADIUS_M
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.learning.adaptation.back_translation import BackTranslation
from vln_copilot_ros.learning.adaptation.memory_bank import InstructedRoute, MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, learner_factory
from vln_copilot_ros.learning.adaptation.simulated_rollout import simulate_rollouts
from vln_copilot_ros.learning.settings import OfflineSettings
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.runtime.export import refuse_if_taken, write_bundle
from vln_copilot_ros.policy.speaker.network import DIRECTIONS, GOAL_ORIENTED
from vln_copilot_ros.policy.speaker.speaker import load_speaker

FORMAT_VERSION = 1
VERDICT = "adaptation.json"
_MIN_PLACES = 8
_HELD_BACK_FRACTION = 0.25  # Of the places: no training route ends at them.
_CHUNK = 32  # The routes between two samples of the weights' running mean.
_STARTS_PER_TAUGHT_REQUEST = 4


def adapt_offline(file: Path, settings: OfflineSettings, out: Path) -> dict[str, Any]:
    """Train a copy of a policy on a map, and say whether it is better than the original.

    The copy is recommended if the 95% interval of its gain in SPL on the held-back routes lies
    above zero, and its SPL on the map's taught requests is no lower.

    Args:
        file: The map, which is only read, as is the original policy.
        settings: The policy to start from, and the numbers of routes.
        out: An empty or absent folder. It gets the new bundle and the verdict in either case.

    Returns:
        The verdict: `recommended`, and the SR and SPL in percent on `held_back` routes and on
            `taught_requests` (None if there are none).

    Raises:
        InputError: `out` is taken, or the map is too small.
    """
    refuse_if_taken(out)
    make_folder(out.parent)
    with closing(MapStore(file, read_only=True)) as store:
        bank = MemoryBank.without_frontier(store.observations())
        taught_places = store.meanings()
    if len(bank.seen) < _MIN_PLACES:
        raise InputError(f"{file} has {len(bank.seen)} mapped places; {_MIN_PLACES} are needed")
    old = load_policy(settings.policy, "cpu")
    rng = random.Random(settings.seed)
    learner = learner_factory(old.info, remembers=True)()
    method = BackTranslation(learner, load_speaker(settings.speaker), rng)

    ends = rng.sample(list(bank.seen), len(bank.seen))
    held_count = max(round(_HELD_BACK_FRACTION * len(ends)), 2)
    held_back = _draw_examples(method, bank, settings.held_back, ends[:held_count])
    held_back = [example for example in held_back if bank.length_m(example[1]) >= RADIUS_M]
    if len({route.places[-1] for _, route in held_back}) < 2:  # One end would give no interval.
        raise InputError(f"{file} has no route of {RADIUS_M:g} m to hold back, to two places")
    _learn(method, learner, bank, settings.routes, ends[held_count:], rng)

    taught_routes = [
        (instruction, route)
        for instruction, place in taught_places.items()
        if place in bank.seen
        for _ in range(_STARTS_PER_TAUGHT_REQUEST)
        if (route := bank.draw_route(rng, [place]))
    ]
    routes, taught = (
        _compare_policies(old, method.policy, bank, examples)
        for examples in (held_back, taught_routes)
    )
    better = _is_better(routes, taught)
    verdict = {"recommended": better, "held_back": routes, "taught_requests": taught or None}
    source = {"adapted_from": old.info.name, "sha256": old.info.digest, "map": store.id}
    write_bundle(learner.network, source | settings.model_dump(mode="json"), out, trainable=True)
    write_json(out / VERDICT, {"format_version": FORMAT_VERSION, **verdict})
    return verdict


def _is_better(held_back: dict[str, Any], taught: dict[str, Any]) -> bool:
    return held_back["spl"]["low"] > 0 and (not taught or taught["spl"]["change"] >= 0)


def _learn(
    method: BackTranslation,
    learner: OnlineLearner,
    bank: MemoryBank,
    routes: int,
    ends: list[str],
    rng: random.Random,
) -> None:
    """Train, and then set the weights halfway between the old ones and their mean in training.

    The final weights alone have forgotten much of how people speak.
    """
    old = parameters_to_vector(learner.parameters()).detach()
    mean = old.clone()
    firsts = range(0, routes, _CHUNK)
    for count, first in enumerate(progress(firsts, "learning", unit_scale=_CHUNK), 1):
        examples = _draw_examples(method, bank, min(_CHUNK, routes - first), ends)
        method.imitate(bank, rng.sample(examples, len(examples)))
        mean.lerp_(parameters_to_vector(learner.parameters()).detach(), 1 / count)
    vector_to_parameters((old + mean) / 2, learner.parameters())


def _draw_examples(
    method: BackTranslation, bank: MemoryBank, count: int, ends: list[str]
) -> list[InstructedRoute]:
    """Draw routes, half with directions and half with goal-oriented instructions."""
    directions = method.lessons(bank, count - count // 2, DIRECTIONS, ends)
    return directions + method.lessons(bank, count // 2, GOAL_ORIENTED, ends)


def _compare_policies(
    old: Policy, new: Policy, bank: MemoryBank, examples: list[InstructedRoute]
) -> dict[str, Any]:
    """Return the change in SR and SPL from the old policy to the new, with 95% intervals.

    Routes to one end succeed and fail together, so the bootstrap resamples whole ends.
    """
    if not examples:
        return {}
    runs = (
        progress(simulate_rollouts(p, bank, examples), "judging", total=len(examples))
        for p in (old, new)
    )
    scores = 100 * np.array([list(run) for run in runs]).T  # (metric, route, policy)
    ends = np.array([route.places[-1] for _, route in examples])
    sr, spl = (paired_difference(pairs, ends)._asdict() for pairs in scores)
    return {"routes": len(examples), "sr": sr, "spl": spl}
