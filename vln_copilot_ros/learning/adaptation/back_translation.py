"""Adaptation by back-translation (Fried et al., 2018)."""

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
_EVERY_EPISODES = 8  # The episodes between two rounds of learning.
_ROUTES = 16  # In each round.
_LEARNING_RATE = 2e-4


class BackTranslation:
    """Trains the policy on routes of the known map, with instructions from the speaker."""

    def __init__(self, student: OnlineLearner, speaker: Speaker, rng: random.Random) -> None:
        self.policy = student.policy()
        self._learner = student
        self._speaker = speaker
        self._rng = rng
        self._optimizer = torch.optim.Adam(student.parameters(), _LEARNING_RATE, fused=True)

    def learn(self, bank: MemoryBank) -> None:
        """After every 8th episode, train on new instructions of the same kind as its own.

        They come in rounds, since the speaker is quicker at many routes at once.
        """
        if len(bank.trips) % _EVERY_EPISODES == 0 and (route := bank.draw_route(self._rng)):
            example = RouteFeaturizer(self._speaker.reader, bank.seen.values()).inputs(route)
            kind = self._speaker.kind_of(bank.trips[-1].instruction, example)
            self.imitate(bank, self.lessons(bank, _ROUTES, kind))

    def lessons(
        self, bank: MemoryBank, count: int, kind: int = DIRECTIONS, ends: Sequence[str] = ()
    ) -> list[InstructedRoute]:
        """Draw up to `count` routes, and have the speaker write an instruction for each.

        `kind` is DIRECTIONS or GOAL_ORIENTED. The routes end at one of `ends`, or anywhere.
        """
        featurizer = RouteFeaturizer(self._speaker.reader, bank.seen.values())
        routes = [route for _ in range(count) if (route := bank.draw_route(self._rng, ends))]
        inputs = [featurizer.inputs(route) for route in routes]
        seed = self._rng.getrandbits(32)
        return list(zip(self._speaker.write(inputs, kind, seed), routes, strict=True))

    def imitate(self, bank: MemoryBank, lessons: Sequence[InstructedRoute]) -> None:
        """Train once on each of these instructed routes, a few in each update."""
        for first in range(0, len(lessons), ROUTES_PER_UPDATE):
            descend(self._optimizer, self.loss(bank, lessons[first : first + ROUTES_PER_UPDATE]))

    def loss(self, bank: MemoryBank, lessons: Sequence[InstructedRoute]) -> Tensor:
        """Return the teacher-forced cross-entropy, summed over steps and averaged over routes.

        With a retained map, the teacher chooses the route's end at once, and then stops.
        """
        steps = []
        targets = []
        for instruction, route in lessons:
            observations = bank.walk(route)
            observations = (
                [observations[0], observations[-1]] if self._learner.remembers else observations
            )
            route_steps = self._learner.moments(bank, PastEpisode(instruction, observations))
            for step, target in zip(
                route_steps, [*(s.place for s in observations[1:]), None], strict=True
            ):
                targets.append(np.array([place == target for place in (None, *step.places)]))
                targets[-1] &= step.allowed
            steps += route_steps
        logits = self._learner.look(steps).plan.logits
        return multi_target_loss(logits, padded(targets)) / len(lessons)
