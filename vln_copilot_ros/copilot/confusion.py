"""When to ask."""

import math
from collections.abc import Sequence

import numpy as np


def confusion(logits: Sequence[float]) -> float:
    """S = -sum(p log2 p) with p = softmax(logits): 0 bits when sure, 1 when torn between two."""
    finite = np.array([logit for logit in logits if logit > -math.inf])
    log_chances = finite - np.logaddexp.reduce(finite)
    return max(0.0, float(-(np.exp(log_chances) * log_chances).sum() / math.log(2)))


def threshold_for(confusions: Sequence[float], questions: int) -> float:
    """The lowest threshold, in hundredths of a bit, that at most `questions` steps reach."""
    ranked = sorted(confusions, reverse=True)
    return math.floor(100 * ranked[questions] + 1) / 100 if questions < len(ranked) else 0.0
