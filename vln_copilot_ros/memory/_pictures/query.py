"""Scores a place's views for the words of a search, and turns a score into a chance."""

import numpy as np
from scipy.special import expit

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.perception._image_text.phrases import ATTRIBUTES, Phrases
from vln_copilot_ros.perception._image_text.regions import to_unit
from vln_copilot_ros.perception._image_text.scoring import LOGIT_SCALE, baseline

# chance = logistic(_SLOPE * (score - _MIDPOINT)). `tools/measure_pictures.py --fit` gives them,
# from things that no reported figure asks for.
_SLOPE = 0.66
_MIDPOINT = 4.7
MIN_CHANCE = 0.16  # With less, the thing is not found.
GOOD_CHANCE = 0.4  # With less, a search goes on while there are places left to look at.

_WHOLE_VIEW = 0.2  # Its share in a view's score. A thing that fills the view is near.
_VIEWS_A_SIGHTING = 6  # A near thing shows in one of so many of a panorama's overlapping views.

# Words for the colours and materials of `ATTRIBUTES`.
_SAME_AS = {
    **dict.fromkeys(("crimson", "maroon", "scarlet", "burgundy"), "red"),
    **dict.fromkeys(("navy", "turquoise", "teal", "cyan"), "blue"),
    **dict.fromkeys(("violet", "lilac", "lavender"), "purple"),
    **dict.fromkeys(("gray", "silver"), "grey"),
    **dict.fromkeys(("beige", "cream", "ivory"), "white"),
    **dict.fromkeys(("gold", "golden"), "yellow"),
    **{"olive": "green", "tan": "brown", "wood": "wooden", "steel": "metal", "marble": "stone"},
}
_RIVAL_WEIGHT = 2.0  # Of the logits by which the best rival wins.
_MAX_ATTRIBUTE_GAIN = 1.5  # Logits. More would let any red thing pass for a red sofa.


def chance_of(score: float) -> float:
    """The chance that the thing is at a place with this score, and near enough to have arrived."""
    return float(expit(_SLOPE * (score - _MIDPOINT)))


class Query:
    """The words of a search for a thing, embedded.

    Attributes:
        direction: What sets the words apart from things in general. It ranks views cheaply.
    """

    def __init__(self, phrase: str, phrases: Phrases) -> None:
        self._phrases = phrases
        self._vectors = _embed_with_rivals(phrase, phrases)
        self._mean = phrases.things.mean(axis=0)
        self.direction = self._vectors[0] - self._mean

    def region_scores(self, pictures: Pictures) -> Array:
        """(views, regions) good enough to rank by. They lack the costly half of the baseline."""
        logits = LOGIT_SCALE * pictures.cosines(np.vstack([self._mean, self._vectors]))
        mean, said, plain = logits[..., 0], logits[..., 1], logits[..., 2]
        lost = logits[..., 3:].max(axis=-1, initial=-np.inf).clip(min=said) - said
        return np.asarray(
            np.minimum(said, plain + _MAX_ATTRIBUTE_GAIN) - mean - _RIVAL_WEIGHT * lost
        )

    def view_scores(self, pictures: Pictures, regions: Array, views: Array) -> Array:
        """The match scores of some views, given the place's `region_scores`."""
        best = np.stack([np.zeros_like(views), regions[views].argmax(axis=1)], axis=1)
        vectors = to_unit(pictures.vectors[views[:, None], best])
        rest = baseline(vectors, self._phrases) - LOGIT_SCALE * vectors @ self._mean
        return np.asarray((regions[views[:, None], best] - rest) @ [_WHOLE_VIEW, 1 - _WHOLE_VIEW])


def best_views(pictures: Pictures, regions: Array) -> tuple[float, Array]:
    """A place's rough score, and the views over which it is the mean, the best first."""
    count = max(round(np.count_nonzero(~pictures.is_close) / _VIEWS_A_SIGHTING), 1)
    scores = _WHOLE_VIEW * regions[:, 0] + (1 - _WHOLE_VIEW) * regions.max(axis=1)
    views = np.argsort(-scores)[:count]
    return float(scores[views].mean()), views


def _embed_with_rivals(phrase: str, phrases: Phrases) -> Array:
    """Those of "red sofa", of "sofa", and then of its rivals, such as "blue sofa".

    A rival is the phrase's vector, moved from one attribute to the other. That ranks as the rival's
    own words do, and saves seconds of the text tower.
    """
    *before, noun = phrase.split()  # The last word is the thing, as in "orange" and "wine glass".
    usual = [_SAME_AS.get(word, word) for word in before]
    rest = [w for w, u in zip(before, usual, strict=True) if not any(u in g for g in ATTRIBUTES)]
    own, plain = phrases.embed_sought(
        [phrase, phrase if noun == "thing" else " ".join([*rest, noun])]
    )
    rivals = []
    for group in ATTRIBUTES:
        if said := [word for word in usual if word in group]:
            without = own - phrases.attribute(said[0])
            rivals += [without + phrases.attribute(other) for other in group if other not in said]
    return np.array([own, plain, *rivals])
