"""VLN-Copilot's pre-analysis, which asks what makes steps hard and what guidance would help."""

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

_MAX_TYPICAL_ANSWERS = 3


@dataclass(frozen=True)
class Diagnosis:
    """A language model's account of why one step was hard, and of what would have helped."""

    difficulty: str
    remedy: str


@dataclass(frozen=True)
class Cluster:
    """A group of similar answers.

    Attributes:
        typical: Up to three distinct answers, those nearest the centre first.
        members: The indices of all its answers.
    """

    typical: list[str]
    members: list[int]


def diagnose(
    advisor: LocalCopilot, situation: Situation, right: str, timeout_s: float
) -> Diagnosis:
    """Asks the language model why a step was hard, and then what guidance would have helped.

    Args:
        advisor: The copilot whose model is asked.
        situation: The scene at that step.
        right: The action that the agent should have taken, in words.
        timeout_s: For both questions together.
    """
    prompt = prompts.difficulty_prompt(situation, right)
    deadline = Deadline(timeout_s)
    difficulty = advisor.reply(prompt, deadline)
    remedy = advisor.reply(prompts.remedy_prompt(prompt, difficulty), deadline)
    return Diagnosis(difficulty, remedy)


def cluster(
    answers: Sequence[str], vectors: Array, most: int, seed: int
) -> tuple[list[Cluster], dict[int, float]]:
    """Groups answers by k-means, with the k whose silhouette score is best.

    Args:
        answers: The texts.
        vectors: Their embeddings, (answers, width).
        most: The largest k to try. The smallest is 2.
        seed: For k-means' initial centres.

    Returns:
        The clusters, largest first, and the silhouette score of each k.

    Raises:
        InputError: Fewer than three answers are distinct.
    """
    distinct = len(np.unique(vectors, axis=0))
    if distinct < 3:
        raise InputError(f"{distinct} distinct answers are too few to cluster; raise --steps")
    sizes = range(2, min(most, distinct - 1) + 1)
    fits = {k: KMeans(k, n_init=10, random_state=seed).fit(vectors) for k in sizes}
    silhouettes = {k: float(silhouette_score(vectors, fit.labels_)) for k, fit in fits.items()}
    best = fits[max(silhouettes, key=silhouettes.__getitem__)]
    clusters = []
    for label, centre in enumerate(best.cluster_centers_):
        members = np.flatnonzero(best.labels_ == label)
        nearest = members[np.argsort(np.linalg.norm(vectors[members] - centre, axis=1))]
        typical = list(dict.fromkeys(answers[i] for i in nearest))[:_MAX_TYPICAL_ANSWERS]
        clusters.append(Cluster(typical, members.tolist()))
    return sorted(clusters, key=lambda found: -len(found.members)), silhouettes
