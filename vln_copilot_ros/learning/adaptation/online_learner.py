"""A copy of the network that learns, by going over trips in the memory bank again."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank, PastEpisode
from vln_copilot_ros.learning.training.batches import BatchOutput
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.policy.loading import featurizer_for, policy_path
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import MapInputs, PanoramaInputs, TextInputs, map_inputs
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.policy.model.window import choose_window
from vln_copilot_ros.policy.runtime.bundle import TOKENIZER
from vln_copilot_ros.policy.runtime.checkpoints import bundled_network, load_network
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy


class StepInputs(NamedTuple):
    """All that the network reads at one decision. `allowed` covers stop, and then `places`."""

    text: TextInputs
    panorama: PanoramaInputs
    embeddings: Array
    map: MapInputs
    places: list[str]
    allowed: Array


@dataclass
class _Known:
    map: TopoMap = field(default_factory=TopoMap)
    embeddings: PlaceEmbeddings = field(default_factory=PlaceEmbeddings)
    count: int = 0


class OnlineLearner:
    """Its panorama encoder never learns, so that the embeddings of a map's places stay valid.

    One that `remembers` goes over a trip on the bank's whole map, and else on a fresh one.
    """

    def __init__(
        self, network: Network, reader: Featurizer, info: PolicyInfo, remembers: bool
    ) -> None:
        self.network, self.reader, self.remembers = deepcopy(network), reader, remembers
        self.runtime, self._window = torch_runtime(self.network, "cpu"), info.window
        self.info, self._whole = info, _Known()

    def policy(self) -> TransformerPolicy:
        name, digest, config = self.info.name, self.info.digest, self.network.config
        return TransformerPolicy(name, digest, config, self.reader, self.runtime, self._window)

    def learners(self) -> list[nn.Module]:
        return [self.network.text, self.network.planner]

    def parameters(self) -> list[nn.Parameter]:
        return [parameter for module in self.learners() for parameter in module.parameters()]

    def moments(self, bank: MemoryBank, trip: PastEpisode, first: int = 0) -> list[StepInputs]:
        """Of its decisions from the `first` on."""
        known = self._whole if self.remembers else _Known()
        for observation in bank.observations[known.count :] if self.remembers else ():
            self._take_in(known, observation)
        text, moments = self.reader.text(trip.instruction), []
        for number, seen in enumerate(trip.stands):
            if not self.remembers:
                self._take_in(known, seen)
            if number >= first:
                moments.append(self._moment(known, text, trip.stands[: number + 1]))
        return moments

    def look(self, moments: Sequence[StepInputs], hidden: Tensor | None = None) -> BatchOutput:
        """`hidden` marks the panoramas' tokens to blank."""
        pieces, words = padded_fields([moment.text for moment in moments])
        features, locations, kinds = padded_fields([moment.panorama for moment in moments])
        text_valid, token_valid, place_valid = (
            valid_mask(lengths)
            for lengths in zip(
                *((len(m.text.words), len(m.panorama.kinds), len(m.places)) for m in moments),
                strict=True,
            )
        )
        hidden = torch.zeros_like(token_valid) if hidden is None else hidden & token_valid
        with torch.no_grad():
            features = features * ~hidden[..., None]
            tokens, _ = self.network.panorama(features, locations, kinds, token_valid)
        text = self.network.text(pieces, text_valid)
        inputs = [text, words, padded([moment.embeddings for moment in moments]), tokens, kinds]
        inputs += padded_fields([moment.map for moment in moments])
        inputs += [text_valid, place_valid, token_valid]
        plan = self.network.planner.plan(*inputs)
        barred = ~padded([moment.allowed for moment in moments])
        plan = plan._replace(logits=plan.logits.masked_fill(barred, -torch.inf))
        return BatchOutput(plan, kinds, place_valid, token_valid, hidden, text, text_valid)

    def _take_in(self, known: _Known, seen: Observation) -> None:
        tokens, whole = self.runtime.panorama(**self.reader.panorama(seen)._asdict())
        known.map.add(seen)
        known.embeddings.update(seen, whole, tokens[: len(seen.waypoints)])
        known.count += 1

    def _moment(self, known: _Known, text: TextInputs, stands: Sequence[Observation]) -> StepInputs:
        seen, visits = stands[-1], [stand.place for stand in stands]
        visits = list(dict.fromkeys(reversed(visits)))[::-1]
        rows, panorama = np.arange(len(known.map.places)), self.reader.panorama(seen)
        if 0 < self._window < len(rows):
            rows = choose_window(known.map, seen, visits, self._window, None)
        places = [known.map.places[row] for row in rows.tolist()]
        yaw = stands[0].yaw if self.network.config.context else None
        inputs = map_inputs(known.map, seen, visits, len(panorama.kinds), yaw, rows)
        allowed = np.append(True, known.map.choosable(visits)[rows])
        return StepInputs(text, panorama, known.embeddings.table(places), inputs, places, allowed)


def learner_factory(info: PolicyInfo, remembers: bool) -> Callable[[], OnlineLearner]:
    """Each student starts from the weights of the policy that `info` describes."""
    if info.name.lower() == "match":
        raise PolicyError("match has no network that could learn")
    path = policy_path(info.name)
    network = bundled_network(path) if path.is_dir() else load_network(path)
    reader = featurizer_for(network.config, path / TOKENIZER if path.is_dir() else None)
    return partial(OnlineLearner, network, reader, info, remembers)


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step, which changes the optimizer's own parameters alone."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    optimizer.zero_grad()
    loss.backward(inputs=parameters)
    nn.utils.clip_grad_norm_(parameters, 5.0)
    optimizer.step()
