"""MLM and MRC, on the ends of trips drawn from the bank. Their heads start untrained."""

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

_TRIPS, _RATE, _HEADS_RATE = 2, 2e-5, 1e-3


class _Proxy(ABC):
    heads: MaskHeads

    def __init__(self, student: OnlineLearner, rng: random.Random) -> None:
        self.policy, self._student, self._rng = student.policy(), student, rng
        self._optimizer = torch.optim.Adam(student.parameters(), _RATE, fused=True)

    def learn(self, bank: MemoryBank) -> None:
        if len(self._optimizer.param_groups) == 1:  # Only an observation tells the heads' sizes.
            features, student = bank.observations[0].features, self._student
            width = features.views.shape[1] if features else 0
            self.heads = MaskHeads(student.network.config, student.reader, width)
            self._optimizer.add_param_group({"params": self.heads.parameters(), "lr": _HEADS_RATE})
        trips = [bank.trips[-1], *self._rng.choices(bank.trips, k=_TRIPS - 1)]
        descend(self._optimizer, self.loss(bank, trips))

    @abstractmethod
    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor: ...

    def _ends(self, bank: MemoryBank, trips: list[PastEpisode]) -> list[StepInputs]:
        return [self._student.moments(bank, trip, len(trip.stands) - 1)[0] for trip in trips]


class MaskedWords(_Proxy):
    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor:
        student, moments = self._student, self._ends(bank, trips)
        hidden = [choose_masked_pieces(len(moment.text.words), self._rng) for moment in moments]
        said = (trip.instruction for trip in trips)
        texts, answers = zip(*map(student.reader.masked_text, said, hidden), strict=True)
        look = student.look([m._replace(text=t) for m, t in zip(moments, texts, strict=True)])
        return self.heads.word_loss(student.network, look, hidden, answers)


class MaskedRegions(_Proxy):
    def loss(self, bank: MemoryBank, trips: list[PastEpisode]) -> Tensor:
        if self.heads.regions.out_features == 1:
            raise PolicyError("mrc needs a policy's caption words, or features with class scores")
        moments = self._ends(bank, trips)
        counts = [len(moment.panorama.kinds) for moment in moments]
        hidden = torch.zeros(len(counts), max(counts), dtype=torch.bool)
        for row, count in zip(hidden, counts, strict=True):
            row[self._rng.sample(range(count), max(round(MASKED_FRACTION * count), 1))] = True
        look = self._student.look(moments, hidden)
        return self.heads.region_loss(look, [trip.stands[-1] for trip in trips])
