"""Half of `--adapt auto`: the speaker scores how well each known route fits the instruction.

This is the pragmatic inference of Fried et al. (2018). They had to walk every candidate route,
which ruins SPL. On a retained map the routes are already known, and nothing need be walked.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from vln_copilot_ros.core.records import Observation, Scores
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking.base import Reranker, _is_short, add_log_odds
from vln_copilot_ros.policy.speaker._scorer import RouteScorer
from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer

CANDIDATES = 16  # The places whose routes the speaker scores at each step.
WEIGHT = 0.5  # Of the speaker's log-likelihood, against the policy's logit.


class SpeakerReranker(Reranker):
    """Reranks the best mapped places by the speaker's likelihood of the instruction.

        logit(p) += WEIGHT * log p(instruction | shortest known route from the start to p)

    The best CANDIDATES are scored, whatever their routes' lengths, and the rest get the lowest of
    their gains. The best gets the logit that the best had before, so the policy still decides when
    to explore. A short instruction's scores are left alone.
    """

    def __init__(self, inner: Policy, speaker: RouteScorer) -> None:
        super().__init__(inner)
        self._speaker = speaker
        self._featurizer = RouteFeaturizer(speaker.reader)

    def forget(self) -> None:
        super().forget()
        self._featurizer = RouteFeaturizer(self._speaker.reader)

    def instruct(self, instruction: str) -> None:
        super().instruct(instruction)
        self._yaw: float | None = None
        self._log_likelihoods: dict[Route, float] = {}

    def observe(self, *observations: Observation) -> None:
        super().observe(*observations)
        for observation in observations:
            self._featurizer.add(observation)

    def _rerank(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        if _is_short(self._instruction):
            return scores
        start = visits[0]
        here = visits[-1]
        is_first = not self._log_likelihoods
        if len(visits) == 1 or self._yaw is None:  # A scripted walk is first scored at its end.
            self._yaw = self._featurizer.seen[start].yaw
        logits = {**scores.places, here: scores.stop}
        lengths = topo_map.paths_from(start).lengths
        eligible = [
            place
            for place in sorted(logits, key=lambda place: (place != here, -logits[place]))
            if place in self._featurizer.seen and np.isfinite(lengths[topo_map.index[place]])
        ]
        if not (ends := eligible[:CANDIDATES]):
            return scores
        routes = [Route((start, *topo_map.route(start, end)), self._yaw) for end in ends]
        gains = WEIGHT * np.array(self._score_routes(routes))
        before = [logits[end] for end in ends]
        normaliser = (gains + before).max() - max(before)
        if is_first:  # Confidences are compared from step to step, so they share one normaliser.
            self._first_normaliser = normaliser
        for place, gain in zip(eligible, chain(gains, repeat(gains.min())), strict=False):
            logits[place] += float(gain - normaliser)
        confidence = scores.confidence
        if ends[0] == here:
            confidence = add_log_odds(confidence, gains[0] - self._first_normaliser)
        return replace(scores, stop=logits.pop(here), places=logits, confidence=confidence)

    def _score_routes(self, routes: list[Route]) -> list[float]:
        if new := [route for route in routes if route not in self._log_likelihoods]:
            inputs = [self._featurizer.inputs(route) for route in new]
            if not self._log_likelihoods:
                self._kind = self._speaker.kind_of(self._instruction, inputs[0])
            values = self._speaker.fits(self._instruction, inputs, self._kind)
            self._log_likelihoods |= zip(new, values.tolist(), strict=True)
        return [self._log_likelihoods[route] for route in routes]
