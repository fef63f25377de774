"""The agent of `eval --adapt`."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Protocol

import torch

from vln_copilot_ros.benchmarks.evaluation import LocalAgent
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
)
from vln_copilot_ros.learning.adaptation.back_translation import BackTranslation
from vln_copilot_ros.learning.adaptation.entropy import Sar, Tent
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, learner_factory
from vln_copilot_ros.learning.adaptation.proxies import MaskedRegions, MaskedWords
from vln_copilot_ros.learning.adaptation.tour_history import TourHistory
from vln_copilot_ros.learning.settings import AdaptSettings
from vln_copilot_ros.navigator import World
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking.auto import auto_reranker
from vln_copilot_ros.policy.reranking.keywords import KeywordReranker
from vln_copilot_ros.policy.speaker.speaker import load_speaker


class AdaptationMethod(Protocol):
    """A way of learning a building from its memory bank, without labels."""

    @property
    def policy(self) -> Policy:
        """The policy to navigate with, which reflects all that has been learnt."""

    def learn(self, bank: MemoryBank) -> None:
        """Learn from the episode that has just ended, which is the bank's last."""


class AdaptingAgent(LocalAgent):
    """An evaluated agent that learns after each episode, and starts afresh in each building."""

    def __init__(
        self,
        settings: AdaptSettings,
        seed: int,
        policy: PolicySettings,
        maps: MapSettings,
        copilot: CopilotSettings | None = None,
        asking: AskingSettings | None = None,
    ) -> None:
        super().__init__(policy, maps, copilot, asking)
        self.adaptation = settings.adapt
        self._seed = seed
        self._base_policy = self._agent.navigator.policy
        self._speaker = cache(partial(load_speaker, settings.speaker))
        self._learner_factory = cache(partial(learner_factory, self.policy, maps.memory != "fresh"))
        runtime = self._make_method(random.Random()).policy.info.runtime  # Bad input shows at once.
        self.policy = replace(self.policy, runtime=runtime)

    def enter(self, building: str) -> int:
        rng = random.Random(f"{self._seed}/{building}")
        torch.manual_seed(rng.getrandbits(32))
        self.method = self._make_method(rng)
        self._bank = MemoryBank()
        self._agent.navigator.use_policy(self.method.policy)
        return super().enter(building)

    def navigate(self, instruction: str, world: World, label: str) -> Outcome:
        outcome = super().navigate(instruction, world, label)
        episode_count = len(self._bank.trips)
        self._bank.catch_up(self._memory.store)
        if len(self._bank.trips) > episode_count:
            self.method.learn(self._bank)
        return outcome

    def _make_method(self, rng: random.Random) -> AdaptationMethod:
        def new_learner() -> OnlineLearner:
            return self._learner_factory()()

        methods: dict[str, Callable[[], AdaptationMethod]] = {
            "auto": lambda: auto_reranker(self._base_policy, self._speaker()),
            "tent": lambda: Tent(new_learner()),
            "sar": lambda: Sar(new_learner()),
            "back-translation": lambda: BackTranslation(new_learner(), self._speaker(), rng),
            "mlm": lambda: MaskedWords(new_learner(), rng),
            "mrc": lambda: MaskedRegions(new_learner(), rng),
            "tour": lambda: TourHistory(new_learner()),
            "keywords": lambda: KeywordReranker(self._base_policy),
        }
        return methods[self.adaptation]()
