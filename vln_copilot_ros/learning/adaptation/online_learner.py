"""A trainable copy of a policy's network, on which the memory bank's episodes are replayed."""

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
from vln_copilot_ros.policy.model._route_inputs import RouteInputs
from vln_copilot_ros.policy.model._step_inputs import step_inputs
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import MapInputs, PanoramaInputs, TextInputs
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.policy.model.window import choose_window
from vln_copilot_ros.policy.runtime.bundle import TOKENIZER
from vln_copilot_ros.policy.runtime.checkpoints import bundled_network, load_network
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy


class StepInputs(NamedTuple):
    """All that the network reads at one decision.

    `embeddings` has a row for each of `places`. `allowed` marks what may be chosen: stop, and then
    each of `places`.
    """

    text: TextInputs
    panorama: PanoramaInputs
    embeddings: Array
    map: MapInputs | RouteInputs
    places: list[str]
    allowed: Array


@dataclass
class _EmbeddedMap:
    map: TopoMap = field(default_factory=TopoMap)
    embeddings: PlaceEmbeddings = field(default_factory=PlaceEmbeddings)
    count: int = 0  # The observations that it holds.


class OnlineLearner:
    """Owns a copy of a network, and recomputes past decisions with gradients, on the CPU.

    Its panorama encoder is never trained, so that the embeddings of a map's places stay valid. If
    it `remembers`, an episode is replayed on the bank's whole map, and otherwise on a fresh one.
    `reader` is the network's featurizer.
    """

    def __init__(
        self, network: Network, reader: Featurizer, info: PolicyInfo, remembers: bool
    ) -> None:
        self.network = deepcopy(network)
        self.reader = reader
        self.remembers = remembers
        self.runtime = torch_runtime(self.network, "cpu")
        self._window = info.window
        self.info = info
        self._retained = _EmbeddedMap()

    def policy(self) -> TransformerPolicy:
        """Return a policy that shares this learner's weights, and so follows its updates."""
        name = self.info.name
        digest = self.info.digest
        config = self.network.config
        return TransformerPolicy(name, digest, config, self.reader, self.runtime, self._window)

    def learners(self) -> list[nn.Module]:
        """Return the modules that may be trained."""
        return [self.network.text, self.network.planner]

    def parameters(self) -> list[nn.Parameter]:
        return [parameter for module in self.learners() for parameter in module.parameters()]

    def moments(self, bank: MemoryBank, trip: PastEpisode, first: int = 0) -> list[StepInputs]:
        """Rebuild the network's inputs at each of an episode's decisions, from `first` on."""
        known = self._retained if self.remembers else _EmbeddedMap()
        for observation in bank.observations[known.count :] if self.remembers else ():
            self._add_observation(known, observation)
        text = self.reader.text(trip.instruction)
        steps = []
        for number, observation in enumerate(trip.stands):
            if not self.remembers:
                self._add_observation(known, observation)
            if number >= first:
                steps.append(self._make_step(known, text, trip.stands[: number + 1]))
        return steps

    def look(self, moments: Sequence[StepInputs], hidden: Tensor | None = None) -> BatchOutput:
        """Run the network on a batch of steps. `hidden` (B, L) marks panorama tokens to mask."""
        pieces, words = padded_fields([step.text for step in moments])
        features, locations, kinds = padded_fields([step.panorama for step in moments])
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
        inputs = [text, words, padded([step.embeddings for step in moments]), tokens, kinds]
        inputs += padded_fields([step.map for step in moments])
        inputs += [text_valid, place_valid, token_valid]
        plan = self.network.planner.plan(*inputs)
        forbidden = ~padded([step.allowed for step in moments])
        plan = plan._replace(logits=plan.logits.masked_fill(forbidden, -torch.inf))
        return BatchOutput(
            plan=plan,
            kinds=kinds,
            place_valid=place_valid,
            token_valid=token_valid,
            hidden=hidden,
            text=text,
            text_valid=text_valid,
        )

    def _add_observation(self, known: _EmbeddedMap, observation: Observation) -> None:
        tokens, place_embedding = self.runtime.panorama(
            **self.reader.panorama(observation)._asdict()
        )
        known.map.add(observation)
        known.embeddings.update(observation, place_embedding, tokens[: len(observation.waypoints)])
        known.count += 1

    def _make_step(
        self, known: _EmbeddedMap, text: TextInputs, observations: Sequence[Observation]
    ) -> StepInputs:
        observation = observations[-1]
        visits = [visit.place for visit in observations]
        visits = list(dict.fromkeys(reversed(visits)))[::-1]
        rows = np.arange(len(known.map.places))
        panorama = self.reader.panorama(observation)
        if 0 < self._window < len(rows):
            rows = choose_window(known.map, observation, visits, self._window, None)
        places = [known.map.places[row] for row in rows.tolist()]
        state = known.map, observation, visits, len(panorama.kinds), observations[0].yaw, rows
        inputs = step_inputs(self.network.config, *state)
        allowed = np.append(True, known.map.choosable(visits)[rows])
        return StepInputs(
            text=text,
            panorama=panorama,
            embeddings=known.embeddings.table(places),
            map=inputs,
            places=places,
            allowed=allowed,
        )


def learner_factory(info: PolicyInfo, remembers: bool) -> Callable[[], OnlineLearner]:
    """Return a function that makes learners, each with the original weights of a policy."""
    if info.name.lower() == "match":
        raise PolicyError("match has no network that could learn")
    path = policy_path(info.name)
    network = bundled_network(path) if path.is_dir() else load_network(path)
    featurizer = featurizer_for(network.config, path / TOKENIZER if path.is_dir() else None)
    return partial(OnlineLearner, network, featurizer, info, remembers)


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Take one step with a clipped gradient, which reaches only the optimizer's parameters."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    optimizer.zero_grad()
    loss.backward(inputs=parameters)
    nn.utils.clip_grad_norm_(parameters, 5.0)
    optimizer.step()
