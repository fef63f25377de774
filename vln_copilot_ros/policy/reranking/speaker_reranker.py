"""Half of `auto`: the speaker says how well the remembered way to each likely end fits the words.

This is the pragmatic inference of Fried et al. (2018). They had to walk every candidate route,
which ruins SPL. On a retained map the routes are already known, and nothing need be walked.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
from scipy.special import logsumexp

from vln_copilot_ros.core.records import Observation, Scores
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking.base import Reranker, add_log_odds
from vln_copilot_ros.policy.speaker.routes import ROUTE_EDGES, Route, RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import Speaker

CANDIDATES, WEIGHT = 16, 0.5


class SpeakerReranker(Reranker):
    """logit + WEIGHT log p(instruction | route), for the best places ever stood on.

    Together they keep the chance that they had, so when to explore is still the policy's choice.
    The speaker would damn any route shorter or longer than it has met, and is not asked of those.
    """

    def __init__(self, inner: Policy, speaker: Speaker) -> None:
        super().__init__(inner)
        self._speaker, self._atlas = speaker, RouteFeaturizer(speaker.reader)

    def forget(self) -> None:
        super().forget()
        self._atlas = RouteFeaturizer(self._speaker.reader)

    def instruct(self, instruction: str) -> None:
        super().instruct(instruction)
        self._fits: dict[Route, float] = {}

    def observe(self, *observations: Observation) -> None:
        super().observe(*observations)
        for observation in observations:
            self._atlas.add(observation)

    def _rescored(self, scores: Scores, topo_map: TopoMap, visits: Sequence[str]) -> Scores:
        start, here, is_first = visits[0], visits[-1], not self._fits
        if len(visits) == 1:
            self._yaw = self._atlas.seen[here].yaw
        logits, hops = {**scores.places, here: scores.stop}, topo_map.paths_from(start).hops
        judged = [
            place
            for place in sorted(logits, key=lambda place: (place != here, -logits[place]))
            if place in self._atlas.seen
            and ROUTE_EDGES[0] <= hops[topo_map.index[place]] <= ROUTE_EDGES[1]
        ]
        if not (ends := judged[:CANDIDATES]):
            return scores
        routes = [Route((start, *topo_map.route(start, end)), self._yaw) for end in ends]
        gains, before = WEIGHT * np.array(self._fit(routes)), [logits[end] for end in ends]
        level = logsumexp(gains + before) - logsumexp(before)
        if is_first:  # Confidences are compared from step to step, so they share one level.
            self._first_level = level
        for place, gain in zip(judged, chain(gains, repeat(gains.min())), strict=False):
            logits[place] += float(gain - level)
        confidence = scores.confidence
        if ends[0] == here:
            confidence = add_log_odds(confidence, gains[0] - self._first_level)
        return replace(scores, stop=logits.pop(here), places=logits, confidence=confidence)

    def _fit(self, routes: list[Route]) -> list[float]:
        if new := [route for route in routes if route not in self._fits]:
            inputs = [self._atlas.inputs(route) for route in new]
            if not self._fits:
                self._kind = self._speaker.kind_of(self._instruction, inputs[0])
            fits = self._speaker.fits(self._instruction, inputs, self._kind)
            self._fits |= zip(new, fits.tolist(), strict=True)
        return [self._fits[route] for route in routes]
