"""How well a region of a view matches some words, and which kind of room a view shows."""

import numpy as np
from scipy.special import softmax

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.vocabulary import RARER_ROOMS, ROOMS
from vln_copilot_ros.perception._image_text.phrases import BACKGROUND, ROOM_KINDS, Phrases

LOGIT_SCALE = 112.0  # SigLIP 2's own factor from a cosine to a logit.

# Taken from the logit of a kind of room that few homes have. Without it any cabinet makes a closet.
_RARE_ROOM_PENALTY = 2.5
# Taken from the logits of BACKGROUND when views vote on their room, since most views are mostly
# wall or floor, whatever else they show. Chosen on the simulated development houses.
_BACKGROUND_PENALTY = 3.0
_IS_RARE = np.array([kind not in ROOMS or kind in RARER_ROOMS for kind in ROOM_KINDS])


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
    rows = regions.reshape(-1, regions.shape[-1]) @ phrases.things.T
    logits = LOGIT_SCALE * rows.reshape(*regions.shape[:-1], -1)
    return np.asarray((logits.mean(axis=-1) + np.log(np.exp(logits, dtype=float).sum(axis=-1))) / 2)


def room_logits(views: Array, phrases: Phrases, penalty: float = _BACKGROUND_PENALTY) -> Array:
    """For unit vectors of whole views, the logits of `ROOM_KINDS` and then of `BACKGROUND`."""
    penalties = np.r_[_RARE_ROOM_PENALTY * _IS_RARE, [penalty] * len(BACKGROUND)]
    return np.asarray(LOGIT_SCALE * views @ phrases.rooms.T - penalties)


def room_probabilities(
    views: Array, phrases: Phrases, penalty: float = _BACKGROUND_PENALTY
) -> Array:
    """(views, `ROOM_KINDS`). What they lack of 1 is the chance that the view is bare."""
    return np.asarray(softmax(room_logits(views, phrases, penalty), axis=1)[:, : len(ROOM_KINDS)])
