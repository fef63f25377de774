"""How well a region of a view matches some words, and which kind of room a view shows."""

import numpy as np
from scipy.special import logsumexp, softmax

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.vocabulary import RARER_ROOMS, ROOMS
from vln_copilot_ros.perception._image_text.phrases import BACKGROUND, ROOM_KINDS, Phrases

LOGIT_SCALE = 112.0  # SigLIP 2's own factor from a cosine to a logit.

# Taken from the logit of a kind of room that few homes have. Without it any cabinet makes a closet.
RARE_ROOM_PENALTY = 2.5
_ROOM_PRIORS = np.array(
    [-RARE_ROOM_PENALTY * (kind not in ROOMS or kind in RARER_ROOMS) for kind in ROOM_KINDS]
    + [0.0] * len(BACKGROUND)
)


def baseline(regions: Array, phrases: Phrases) -> Array:
    """What to take from the logit of any words in these regions, to give their match score.

        score(words) = logit(words) - (mean + logsumexp of the vocabulary's logits) / 2

    A blank region is a little like everything, which the mean removes. A sofa is rather like a
    bed, but more like a sofa, which the logsumexp removes. Only half of that is taken, since the
    vocabulary holds synonyms of the words, and things that share the region.

    Args:
        regions: (..., width) unit vectors.
        phrases: The text side of their model.
    """
    logits = LOGIT_SCALE * regions @ phrases.things.T
    return np.asarray((logits.mean(axis=-1) + logsumexp(logits, axis=-1)) / 2)


def room_logits(views: Array, phrases: Phrases) -> Array:
    """For unit vectors of whole views, the logits of `ROOM_KINDS` and then of `BACKGROUND`."""
    return np.asarray(LOGIT_SCALE * views @ phrases.rooms.T + _ROOM_PRIORS)


def room_probabilities(views: Array, phrases: Phrases) -> Array:
    """(views, `ROOM_KINDS`). Those of a bare wall add up to nearly 0."""
    return np.asarray(softmax(room_logits(views, phrases), axis=1)[:, : len(ROOM_KINDS)])
