"""Scores a place's views for the words of a search, and turns a score into a chance."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from vln_copilot_ros.core.geometry import HEADINGS
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.memory._pictures.pictures import Pictures
from vln_copilot_ros.perception._image_text.phrases import ATTRIBUTES, THINGS, Phrases
from vln_copilot_ros.perception._image_text.regions import to_unit
from vln_copilot_ros.perception._image_text.scoring import LOGIT_SCALE, baseline

# chance = logistic(_SLOPE * (score - _MIDPOINT)). `tools/measure_pictures.py --fit` gives them,
# from things that no reported figure asks for.
_SLOPE = 0.86
_MIDPOINT = 4.52
MIN_CHANCE = 0.12  # With less, the thing is not found.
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
_KIND_LOSS = 1.0  # Logits. A bar stool is a stool, and may look more like its own name.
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
        self._mean = phrases.things.mean(axis=0)
        plain = _without_attributes(phrase)
        kinds = [thing for thing in THINGS if thing.endswith(f" {plain}")]
        own, *nouns = phrases.embed_sought([phrase, plain, *kinds])
        self._vectors = np.array([self._mean, own, *nouns, *_rivals(phrase, own, phrases)])
        self._noun_losses = np.array([0] + [_KIND_LOSS] * len(kinds))
        self._has_attributes = plain != phrase
        self.direction = own - self._mean

    def region_scores(self, pictures: Pictures) -> Array:
        """(views, regions) good enough to rank by. They lack the costly half of the baseline."""
        logits = LOGIT_SCALE * pictures.cosines(self._vectors)
        mean, said = logits[..., 0], logits[..., 1]
        nouns, rivals = np.split(logits[..., 2:], [len(self._noun_losses)], axis=-1)
        scores = (nouns - self._noun_losses).max(axis=-1)
        if self._has_attributes:
            scores = np.minimum(said, scores + _MAX_ATTRIBUTE_GAIN)
        lost = (rivals.max(axis=-1, initial=-np.inf) - said).clip(0)
        return np.asarray(scores - mean - _RIVAL_WEIGHT * lost)

    def view_scores(self, pictures: Pictures, regions: Array, views: Array) -> Array:
        """The match scores of some views, given the place's `region_scores`."""
        best = np.stack([np.zeros_like(views), regions[views].argmax(axis=1)], axis=1)
        vectors = to_unit(pictures.vectors[views[:, None], best])
        rest = baseline(vectors, self._phrases) - LOGIT_SCALE * vectors @ self._mean
        return np.asarray((regions[views[:, None], best] - rest) @ [_WHOLE_VIEW, 1 - _WHOLE_VIEW])


def best_views(pictures: Pictures, regions: Array) -> tuple[float, Array]:
    """A place's rough score, and the views over which it is the mean, the best first."""
    views_around = int(np.count_nonzero(~pictures.is_close))
    if pictures.seen.ranges:  # A robot's views are 30 degrees apart, even if it left some out.
        views_around = max(views_around, HEADINGS)
    count = max(round(views_around / _VIEWS_A_SIGHTING), 1)
    scores = _WHOLE_VIEW * regions[:, 0] + (1 - _WHOLE_VIEW) * regions.max(axis=1)
    views = np.argsort(-scores)[:count]
    return float(scores[views].mean()), views


def _attributes_of(phrase: str) -> dict[str, str]:
    """Each word for a colour or a material, with the one of `ATTRIBUTES` that it means."""
    words = phrase.split()[:-1]  # The last is the thing itself, as in "orange" and "wine glass".
    meanings = {word: _SAME_AS.get(word, word) for word in words}
    return {w: meant for w, meant in meanings.items() if any(meant in g for g in ATTRIBUTES)}


def _without_attributes(phrase: str) -> str:
    *before, noun = phrase.split()
    dropped = {} if noun == "thing" else _attributes_of(phrase)
    return " ".join([*(word for word in before if word not in dropped), noun])


def _rivals(phrase: str, vector: Array, phrases: Phrases) -> Iterator[Array]:
    """For "red sofa", yield the vectors of "blue sofa" and the like.

    Each is the phrase's, moved from one attribute to the other. That ranks as the rival's own words
    do, and saves seconds of the text tower.
    """
    for group in ATTRIBUTES:
        if said := [word for word in _attributes_of(phrase).values() if word in group]:
            without = vector - phrases.attribute(said[0])
            yield from (without + phrases.attribute(word) for word in group if word not in said)
