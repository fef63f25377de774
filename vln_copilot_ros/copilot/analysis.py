"""The paper's pre-analysis: what makes steps hard, and which kinds of guidance would help."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array, Situation

_EXAMPLES = 3


@dataclass(frozen=True)
class Diagnosis:
    difficulty: str
    remedy: str


@dataclass(frozen=True)
class Cluster:
    """`typical` are the distinct answers nearest its centre, and `members` index all of its own."""

    typical: list[str]
    members: list[int]


def diagnose(
    advisor: LocalCopilot, situation: Situation, right: str, timeout_s: float
) -> Diagnosis:
    """`right` is the action that the agent should have taken."""
    question, deadline = prompts.difficulty_prompt(situation, right), Deadline(timeout_s)
    difficulty = advisor.reply(question, deadline)
    return Diagnosis(
        difficulty, advisor.reply(prompts.remedy_prompt(question, difficulty), deadline)
    )


def cluster(
    answers: Sequence[str], vectors: Array, most: int, seed: int
) -> tuple[list[Cluster], dict[int, float]]:
    """k-means with the k of the best silhouette, largest cluster first, and each k's silhouette."""
    distinct = len(np.unique(vectors, axis=0))
    if distinct < 3:
        raise InputError(f"{distinct} distinct answers are too few to cluster; raise --steps")
    sizes = range(2, min(most, distinct - 1) + 1)
    fits = {k: KMeans(k, n_init=10, random_state=seed).fit(vectors) for k in sizes}
    silhouettes = {k: float(silhouette_score(vectors, fit.labels_)) for k, fit in fits.items()}
    best, clusters = fits[max(silhouettes, key=silhouettes.__getitem__)], []
    for label, centre in enumerate(best.cluster_centers_):
        members = np.flatnonzero(best.labels_ == label)
        nearest = members[np.argsort(np.linalg.norm(vectors[members] - centre, axis=1))]
        typical = list(dict.fromkeys(answers[i] for i in nearest))[:_EXAMPLES]
        clusters.append(Cluster(typical, members.tolist()))
    return sorted(clusters, key=lambda found: -len(found.members)), silhouettes
