"""The graph transformer as a policy, whichever runtime computes its three stages."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array, Observation, Scores
from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo, with_guidance
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import Featurizer
from vln_copilot_ros.policy.model.inputs import BOX, VIEW, PanoramaInputs, map_inputs
from vln_copilot_ros.policy.model.window import choose_window
from vln_copilot_ros.policy.runtime.stages import Runtime, Stage


class TransformerPolicy:
    """Of a map with more places than `window` it sees only that many; 0 sees all."""

    def __init__(
        self,
        name: str,
        digest: str,
        config: NetworkConfig,
        reader: Featurizer,
        runtime: Runtime,
        window: int = 0,
    ) -> None:
        widths = (config.view_width, config.box_width or config.view_width)
        view_width, box_width = widths if config.reads == "features" else (0, 0)
        self.info = PolicyInfo(
            name, digest, runtime.name, view_width, box_width, config.grounding_head, window
        )
        self._config, self._reader, self._runtime = config, reader, runtime
        self.forget()

    def forget(self) -> None:
        self._places, self._captions = PlaceEmbeddings(), PlaceEmbeddings()
        self._encoder: str | None = None

    def instruct(self, instruction: str) -> None:
        self._instruction, self._text = instruction, self._read(instruction, self._runtime.text)
        self._start_yaw: float | None = None

    def observe(self, *observations: Observation) -> None:
        """Stage by stage, since each stage pushes the others out of the processor's cache."""
        for observation in observations:
            self._check_encoder(observation)
        panoramas = [self._reader.panorama(observation) for observation in observations]
        outputs = self._embedded(panoramas)
        for observation, inputs, output in zip(observations, panoramas, outputs, strict=True):
            self._keep(observation, inputs, *output)

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        text = self._text
        if guidance:
            stage = self._runtime.guided_text or self._runtime.text
            text = self._read(with_guidance(self._instruction, guidance), stage)
        if self._config.context and self._start_yaw is None:
            self._start_yaw = self._observation.yaw
        rows = self._window(topo_map, visits)
        places = [topo_map.places[row] for row in rows.tolist()]
        situation = topo_map, self._observation, visits, len(self._kinds), self._start_yaw
        inputs = map_inputs(*situation, rows)
        logits, token_logits, goal_logits = self._runtime.planner(
            **text,
            places=self._places.table(places),
            tokens=self._tokens,
            kinds=self._kinds,
            **inputs._asdict(),
        )
        choices = np.flatnonzero(topo_map.choosable(visits)[rows])
        logits = logits[np.append(0, 1 + choices)].astype(float)
        if not np.isfinite(logits).all():
            raise PolicyError(f"the network's scores at {visits[-1]} are not finite")
        box_logits = token_logits[self._kinds == BOX]
        confidence = np.exp(logits[0] - np.logaddexp.reduce(logits))
        if self._config.goal_head:
            confidence = np.exp(-np.logaddexp(0, -goal_logits[0]))
            logits[1:] = _with_frontiers_together(logits[1:], ~topo_map.stood_on[rows[choices]])
        return Scores(
            stop=float(logits[0]),
            places=dict(
                zip((places[i] for i in choices.tolist()), logits[1:].tolist(), strict=True)
            ),
            confidence=float(confidence),
            box=self._observation.boxes[box_logits.argmax()].id if len(box_logits) else None,
        )

    def _embedded(self, panoramas: list[PanoramaInputs]) -> list[Sequence[Array]]:
        """Each one's tokens, and its place's embedding."""
        if len(panoramas) < 2 or not self._runtime.joins:
            return [self._runtime.panorama(**inputs._asdict()) for inputs in panoramas]
        joined = PanoramaInputs(*map(np.concatenate, zip(*panoramas, strict=True)))
        tokens, _ = self._runtime.panorama(**joined._asdict())
        each = np.split(tokens, np.cumsum([len(inputs.kinds) for inputs in panoramas[:-1]]))
        return list(zip(each, tokens[joined.kinds == VIEW], strict=True))

    def _keep(self, seen: Observation, inputs: PanoramaInputs, tokens: Array, whole: Array) -> None:
        self._observation, self._kinds, self._tokens = seen, inputs.kinds, tokens
        ways = len(seen.waypoints)
        self._places.update(seen, whole, tokens[:ways])
        if self.info.window and self._config.reads == "captions":
            means = inputs.features[: ways + 1, :WIDTH]
            means = means / np.sqrt(np.einsum("ij,ij->i", means, means))[:, None]
            self._captions.update(seen, means[ways], means[:ways])

    def _window(self, topo_map: TopoMap, visits: Sequence[str]) -> Array:
        if not 0 < self.info.window < len(topo_map.places):
            return np.arange(len(topo_map.places))
        relevance = None
        if self._config.reads == "captions":  # einsum, since BLAS would start threads for this.
            wanted = self._reader.text(self._instruction).tokens.mean(axis=0)
            relevance = np.einsum("ij,j->i", self._captions.all(), wanted)
        return choose_window(topo_map, self._observation, visits, self.info.window, relevance)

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
