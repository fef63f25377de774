"""The graph transformer as a policy, whichever runtime computes its three stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array, Observation, Scores
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo, with_guidance
from vln_copilot_ros.policy.config import NetworkConfig
from vln_copilot_ros.policy.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.inputs import BOX, map_inputs
from vln_copilot_ros.policy.readers import Reader

Stage = Callable[..., Sequence[Array]]


@dataclass(frozen=True)
class Runtime:
    """The network's stages as functions of named arrays, without a batch axis."""

    name: str
    text: Stage
    panorama: Stage
    planner: Stage
    guided_text: Stage | None = None


class TransformerPolicy:
    def __init__(
        self,
        name: str,
        digest: str,
        config: NetworkConfig,
        reader: Reader,
        runtime: Runtime,
    ) -> None:
        widths = (config.view_width, config.box_width or config.view_width)
        view_width, box_width = widths if config.reads == "features" else (0, 0)
        self.info = PolicyInfo(
            name, digest, runtime.name, view_width, box_width, config.grounding_head
        )
        self._config, self._reader, self._runtime = config, reader, runtime
        self.forget()

    def forget(self) -> None:
        self._places = PlaceEmbeddings()
        self._encoder: str | None = None

    def instruct(self, instruction: str) -> None:
        self._instruction, self._text = instruction, self._read(instruction, self._runtime.text)
        self._start_yaw: float | None = None

    def observe(self, observation: Observation) -> None:
        self._check_encoder(observation)
        inputs = self._reader.panorama(observation)
        self._tokens, whole = self._runtime.panorama(**inputs._asdict())
        self._observation, self._kinds = observation, inputs.kinds
        self._places.update(observation, whole, self._tokens[: len(observation.waypoints)])

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        text = self._text
        if guidance:
            stage = self._runtime.guided_text or self._runtime.text
            text = self._read(with_guidance(self._instruction, guidance), stage)
        if self._config.context and self._start_yaw is None:
            self._start_yaw = self._observation.yaw
        inputs = map_inputs(topo_map, self._observation, visits, len(self._kinds), self._start_yaw)
        logits, token_logits, goal_logits = self._runtime.planner(
            **text,
            places=self._places.table(topo_map.places),
            tokens=self._tokens,
            kinds=self._kinds,
            **inputs._asdict(),
        )
        choices = np.flatnonzero(topo_map.choosable(visits))
        logits = logits[np.append(0, 1 + choices)].astype(float)
        if not np.isfinite(logits).all():
            raise PolicyError(f"the network's scores at {visits[-1]} are not finite")
        box_logits = token_logits[self._kinds == BOX]
        confidence = np.exp(logits[0] - np.logaddexp.reduce(logits))
        if self._config.goal_head:
            confidence = np.exp(-np.logaddexp(0, -goal_logits[0]))
            logits[1:] = _with_frontiers_together(logits[1:], ~topo_map.stood_on[choices])
        return Scores(
            stop=float(logits[0]),
            places={topo_map.places[i]: float(x) for i, x in zip(choices, logits[1:], strict=True)},
            confidence=float(confidence),
            box=self._observation.boxes[box_logits.argmax()].id if len(box_logits) else None,
        )

    def _read(self, sentence: str, stage: Stage) -> dict[str, Array]:
        tokens, words = self._reader.text(sentence)
        return {"text": stage(tokens=tokens)[0], "words": words}

    def _check_encoder(self, observation: Observation) -> None:
        if not self.info.view_width or observation.features is None:
            return
        self._encoder = self._encoder or observation.features.encoder
        if observation.features.encoder != self._encoder:
            raise PolicyError(
                f"the map holds features of {self._encoder!r} and of "
                f"{observation.features.encoder!r}, which cannot be compared; use another map"
            )


def _with_frontiers_together(logits: Array, frontier: Array) -> Array:
    """Raises the frontiers until the best holds the chance of them all.

    Else the agent stops at a 20% chance whenever the other 80% is spread over five frontiers.
    """
    if not frontier.any():
        return logits
    together = np.logaddexp.reduce(logits[frontier])
    return np.asarray(logits + frontier * (together - logits[frontier].max()))
