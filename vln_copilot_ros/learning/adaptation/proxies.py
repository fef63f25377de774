"""Adaptation by DUET's pretraining tasks: masked words (MLM) and masked regions (MRC)."""

import random
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank, PastEpisode
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, StepInputs, descend
from vln_copilot_ros.learning.training.masking import (
    MASKED_FRACTION,
    MaskHeads,
    choose_masked_pieces,
)

_EPISODES_PER_UPDATE = 2
_LEARNING_RATE = 2e-5
_HEADS_LEARNING_RATE = 1e-3


class _Proxy(ABC):
    """Trains on the last step of the latest episode and of a random one. Heads start untrained."""

    heads: MaskHeads

    def __init__(self, student: OnlineLearner, rng: random.Random) -> None:
        self.policy = student.policy()
        self._learner = student
        self._rng = rng
        self._optimizer = torch.optim.Adam(student.parameters(), _LEARNING_RATE, fused=True)

    def learn(self, bank: MemoryBank) -> None:
        if len(self._optimizer.param_groups) == 1:  # Only an observation tells the heads' sizes.
            features = bank.observations[0].features
            learner = self._learner
            width = features.views.shape[1] if features else 0
            self.heads = MaskHeads(learner.network.config, learner.reader, width)
            self._optimizer.add_param_group(
                {"params": self.heads.parameters(), "lr": _HEADS_LEARNING_RATE}
            )
        episodes = [bank.trips[-1], *self._rng.choices(bank.trips, k=_EPISODES_PER_UPDATE - 1)]
        descend(self._optimizer, self.loss(bank, episodes))

    @abstractmethod
    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor: ...

    def _make_last_steps(self, bank: MemoryBank, episodes: list[PastEpisode]) -> list[StepInputs]:
        return [
            self._learner.moments(bank, episode, len(episode.stands) - 1)[0] for episode in episodes
        ]


class MaskedWords(_Proxy):
    """MLM: predicts an instruction's masked words from the map and the panorama."""

    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor:
        learner = self._learner
        steps = self._make_last_steps(bank, trips)
        hidden = [choose_masked_pieces(len(step.text.words), self._rng) for step in steps]
        instructions = (episode.instruction for episode in trips)
        texts, answers = zip(*map(learner.reader.masked_text, instructions, hidden), strict=True)
        output = learner.look([m._replace(text=t) for m, t in zip(steps, texts, strict=True)])
        return self.heads.word_loss(learner.network, output, hidden, answers)


class MaskedRegions(_Proxy):
    """MRC: predicts what a panorama's masked views show."""

    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor:
        if self.heads.regions.out_features == 1:
            raise PolicyError("mrc needs a policy's caption words, or features with class scores")
        steps = self._make_last_steps(bank, trips)
        counts = [len(step.panorama.kinds) for step in steps]
        hidden = torch.zeros(len(counts), max(counts), dtype=torch.bool)
        for row, count in zip(hidden, counts, strict=True):
            row[self._rng.sample(range(count), max(round(MASKED_FRACTION * count), 1))] = True
        output = self._learner.look(steps, hidden)
        return self.heads.region_loss(output, [episode.stands[-1] for episode in trips])
