"""VLN-Copilot's confusion score, which decides when the agent asks for guidance."""

import math
from collections.abc import Sequence

import numpy as np


def confusion(logits: Sequence[float]) -> float:
    """Returns the entropy of the policy's choice in bits: S = -sum(p log2 p), p = softmax(logits).

    It is 0 when one action is certain, and 1 when two are equally probable. Actions whose logit is
    -inf are left out.
    """
    finite = np.array([logit for logit in logits if logit > -math.inf])
    log_probabilities = finite - np.logaddexp.reduce(finite)
    nats = -(np.exp(log_probabilities) * log_probabilities).sum()
    return max(0.0, float(nats / math.log(2)))


def threshold_for(confusions: Sequence[float], questions: int) -> float:
    """Returns the lowest threshold that at most `questions` of the confusion scores reach.

    It is in bits, and a multiple of 0.01.
    """
    ranked = sorted(confusions, reverse=True)
    return math.floor(100 * ranked[questions] + 1) / 100 if questions < len(ranked) else 0.0
