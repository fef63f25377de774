"""A robot learns from its own map, and the result is judged on routes that were held back."""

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
_LEAST_PLACES, _HELD_BACK_SHARE, _CHUNK = 8, 0.25, 32
_STARTS_OF_A_REQUEST = 4


def adapt_offline(file: Path, settings: OfflineSettings, out: Path) -> dict[str, Any]:
    """Writes a new bundle with its verdict. The map and the old policy are only read."""
    refuse_if_taken(out)
    make_folder(out.parent)
    with closing(MapStore(file, read_only=True)) as store:
        bank, meanings = MemoryBank.without_frontier(store.observations()), store.meanings()
    if len(bank.seen) < _LEAST_PLACES:
        raise InputError(f"{file} has {len(bank.seen)} places stood on; {_LEAST_PLACES} are needed")
    old, rng = load_policy(settings.policy, "cpu"), random.Random(settings.seed)
    student = learner_factory(old.info, remembers=True)()
    method = BackTranslation(student, load_speaker(settings.speaker), rng)

    ends = rng.sample(list(bank.seen), len(bank.seen))
    held = max(round(_HELD_BACK_SHARE * len(ends)), 2)
    exam = _lessons(method, bank, settings.held_back, ends[:held])
    exam = [lesson for lesson in exam if bank.length_m(lesson[1]) >= RADIUS_M]
    if not exam:
        raise InputError(f"{file} has no route of {RADIUS_M:g} m to hold back")
    _learn(method, student, bank, settings.routes, ends[held:], rng)

    requests = [
        (words, route)
        for words, place in meanings.items()
        for _ in range(_STARTS_OF_A_REQUEST * (place in bank.seen))
        if (route := bank.draw_route(rng, [place]))
    ]
    routes, taught = (_judged(old, method.policy, bank, own) for own in (exam, requests))
    better = routes["spl"]["low"] > 0 and (not taught or taught["spl"]["change"] >= 0)
    verdict = {"recommended": better, "held_back": routes, "taught_requests": taught or None}
    source = {"adapted_from": old.info.name, "sha256": old.info.digest, "map": store.id}
    write_bundle(student.network, source | settings.model_dump(mode="json"), out, trainable=True)
    write_json(out / VERDICT, {"format_version": FORMAT_VERSION, **verdict})
    return verdict


def _learn(
    method: BackTranslation,
    student: OnlineLearner,
    bank: MemoryBank,
    routes: int,
    ends: list[str],
    rng: random.Random,
) -> None:
    """The result lies halfway between the old weights and the mean of those on the way.

    The last ones alone have forgotten much of how people speak.
    """
    old = parameters_to_vector(student.parameters()).detach()
    mean, firsts = old.clone(), range(0, routes, _CHUNK)
    for count, first in enumerate(progress(firsts, "learning", unit_scale=_CHUNK), 1):
        lessons = _lessons(method, bank, min(_CHUNK, routes - first), ends)
        method.imitate(bank, rng.sample(lessons, len(lessons)))
        mean.lerp_(parameters_to_vector(student.parameters()).detach(), 1 / count)
    vector_to_parameters((old + mean) / 2, student.parameters())


def _lessons(
    method: BackTranslation, bank: MemoryBank, count: int, ends: list[str]
) -> list[InstructedRoute]:
    directions = method.lessons(bank, count - count // 2, DIRECTIONS, ends)
    return directions + method.lessons(bank, count // 2, GOAL_ORIENTED, ends)


def _judged(
    old: Policy, new: Policy, bank: MemoryBank, lessons: list[InstructedRoute]
) -> dict[str, Any]:
    """Routes to one end succeed and fail together, so whole ends are resampled."""
    if not lessons:
        return {}
    runs = (
        progress(simulate_rollouts(p, bank, lessons), "judging", total=len(lessons))
        for p in (old, new)
    )
    scores = 100 * np.array([list(run) for run in runs]).T  # (metric, route, policy)
    ends = np.array([route.places[-1] for _, route in lessons])
    sr, spl = (paired_difference(pairs, ends)._asdict() for pairs in scores)
    return {"routes": len(lessons), "sr": sr, "spl": spl}
