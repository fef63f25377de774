"""Back-translation: the speaker words routes on the known map, and the policy imitates them."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vln_copilot_ros.learning.adaptation.memory_bank import InstructedRoute, MemoryBank, PastEpisode
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, descend
from vln_copilot_ros.learning.training.losses import multi_target_loss
from vln_copilot_ros.policy.model.padding import padded
from vln_copilot_ros.policy.speaker.network import DIRECTIONS
from vln_copilot_ros.policy.speaker.routes import RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import Speaker

ROUTES_PER_UPDATE = 4
_EVERY_TRIPS, _ROUTES, _RATE = 8, 16, 2e-4


class BackTranslation:
    def __init__(self, student: OnlineLearner, speaker: Speaker, rng: random.Random) -> None:
        self.policy, self._student, self._speaker = student.policy(), student, speaker
        self._rng, self._optimizer = rng, torch.optim.Adam(student.parameters(), _RATE, fused=True)

    def learn(self, bank: MemoryBank) -> None:
        """In the manner of the last instruction. The speaker is quicker at many routes at once."""
        if len(bank.trips) % _EVERY_TRIPS == 0 and (route := bank.draw_route(self._rng)):
            example = RouteFeaturizer(self._speaker.reader, bank.seen.values()).inputs(route)
            kind = self._speaker.kind_of(bank.trips[-1].instruction, example)
            self.imitate(bank, self.lessons(bank, _ROUTES, kind))

    def lessons(
        self, bank: MemoryBank, count: int, kind: int = DIRECTIONS, ends: Sequence[str] = ()
    ) -> list[InstructedRoute]:
        atlas = RouteFeaturizer(self._speaker.reader, bank.seen.values())
        routes = [route for _ in range(count) if (route := bank.draw_route(self._rng, ends))]
        inputs, seed = [atlas.inputs(route) for route in routes], self._rng.getrandbits(32)
        return list(zip(self._speaker.write(inputs, kind, seed), routes, strict=True))

    def imitate(self, bank: MemoryBank, lessons: Sequence[InstructedRoute]) -> None:
        for first in range(0, len(lessons), ROUTES_PER_UPDATE):
            descend(self._optimizer, self.loss(bank, lessons[first : first + ROUTES_PER_UPDATE]))

    def loss(self, bank: MemoryBank, lessons: Sequence[InstructedRoute]) -> Tensor:
        """Teacher forcing. One who remembers the map chooses the end at once, and then stops."""
        moments, right = [], []
        for instruction, route in lessons:
            stands = bank.walk(route)
            stands = [stands[0], stands[-1]] if self._student.remembers else stands
            own = self._student.moments(bank, PastEpisode(instruction, stands))
            for moment, target in zip(own, [*(s.place for s in stands[1:]), None], strict=True):
                right.append(np.array([place == target for place in (None, *moment.places)]))
                right[-1] &= moment.allowed
            moments += own
        return multi_target_loss(self._student.look(moments).plan.logits, padded(right)) / len(
            lessons
        )
