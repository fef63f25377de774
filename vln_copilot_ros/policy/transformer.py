"""Runs the DUET network as a policy, in ONNX Runtime or in PyTorch."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array, Observation, Scores
from vln_copilot_ros.language.sentence_encoder import WIDTH
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import PolicyInfo, with_guidance
from vln_copilot_ros.policy.model._route_choice import Candidates, weigh_choices
from vln_copilot_ros.policy.model._step_inputs import step_inputs
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.embeddings import PlaceEmbeddings
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer, Featurizer
from vln_copilot_ros.policy.model.inputs import BOX, VIEW, PanoramaInputs
from vln_copilot_ros.policy.model.window import choose_window
from vln_copilot_ros.policy.runtime.stages import Runtime, Stage


class TransformerPolicy:
    """A policy that scores places with the DUET network of `policy.model.duet`.

    `instruct` runs the network's text stage, `observe` its panorama stage and `score` its planner.
    Place embeddings last until `forget`, so on a retained map this is GR-DUET.

    Args:
        name: What the user called the policy.
        digest: The SHA-256 that identifies its weights.
        config: The network's shape.
        reader: The featurizer that turns text and observations into arrays.
        runtime: The functions that compute the three stages.
        window: The maximum number of places that the network sees at one step, or 0 for all.
    """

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
            name=name,
            digest=digest,
            runtime=runtime.name,
            view_width=view_width,
            box_width=box_width,
            grounds=config.grounding_head,
            window=window,
        )
        self._config = config
        self._featurizer = reader
        self._runtime = runtime
        self.forget()

    def forget(self) -> None:
        self._places = PlaceEmbeddings()
        self._captions = PlaceEmbeddings()
        self._encoder: str | None = None

    def instruct(self, instruction: str) -> None:
        self._instruction = instruction
        self._text = self._encode_text(instruction, self._runtime.text)
        self._start_yaw: float | None = None
        self._query: Array | None = None  # The whole instruction's embedding, for the window.
        self._proposed_end: dict[str, str] = {}  # From each place at which stopping won.

    def observe(self, *observations: Observation) -> None:
        """Embed the observations, and update the embeddings of their places and waypoints.

        All are featurized before any is encoded, since each stage evicts the other from the
        processor's cache.
        """
        for observation in observations:
            self._check_encoder(observation)
        panoramas = [self._featurizer.panorama(observation) for observation in observations]
        outputs = self._encode_panoramas(panoramas)
        for observation, inputs, output in zip(observations, panoramas, outputs, strict=True):
            self._remember(observation, inputs, *output)

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        """Score stopping and each place that may be chosen, as `Policy.score` describes.

        The confidence is the softmax probability of stopping, as in DUET. With a goal head it is
        that head's probability that stopping here is a success.
        """
        text = self._text
        if guidance:
            stage = self._runtime.guided_text or self._runtime.text
            text = self._encode_text(with_guidance(self._instruction, guidance), stage)
        if self._start_yaw is None:
            self._start_yaw = self._observation.yaw
        rows = self._select_rows(topo_map, visits)
        places = [topo_map.places[row] for row in rows.tolist()]
        inputs = step_inputs(
            self._config,
            topo_map,
            self._observation,
            visits,
            len(self._kinds),
            self._start_yaw,
            rows,
        )
        logits, token_logits, goal_logits = self._runtime.planner(
            **text,
            places=self._places.table(places),
            tokens=self._tokens,
            kinds=self._kinds,
            **inputs._asdict(),
        )
        choices = np.flatnonzero(topo_map.choosable(visits)[rows])
        of_places = logits[1:].astype(float)
        logits = logits[np.append(0, 1 + choices)].astype(float)
        if not np.isfinite(logits).all():
            raise PolicyError(f"the network's scores at {visits[-1]} are not finite")
        box_logits = token_logits[self._kinds == BOX]
        confidence = np.exp(logits[0] - np.logaddexp.reduce(logits))
        if self._config.goal_head:
            confidence = np.exp(-np.logaddexp(0, -goal_logits[0]))  # A sigmoid, without overflow.
        if self._config.routes:
            logits = self._weigh_routes(of_places, topo_map, visits, rows, choices)
        elif self._config.goal_head:
            logits[1:] = _pool_frontiers(logits[1:], ~topo_map.stood_on[rows[choices]])
        return Scores(
            stop=float(logits[0]),
            places=dict(
                zip((places[i] for i in choices.tolist()), logits[1:].tolist(), strict=True)
            ),
            confidence=float(confidence),
            box=self._observation.boxes[box_logits.argmax()].id if len(box_logits) else None,
        )

    def _weigh_routes(
        self, logits: Array, topo_map: TopoMap, visits: Sequence[str], rows: Array, choices: Array
    ) -> Array:
        """Return the logits of stopping and of the `choices`, from a route planner's `logits`.

        If the walk has gone on although stopping won, the end that won was overruled, as a room
        that the user has rejected is. It is then no reason to stop again.
        """
        here = visits[-1]
        overruled = {end for place, end in self._proposed_end.items() if place != here} - {here}
        ends = [p for p in visits if p not in overruled and topo_map.joins(here, p)]
        end_rows = rows.searchsorted([topo_map.index[place] for place in ends])
        lengths = (topo_map.paths_from(place).lengths[rows] for place in (here, visits[0]))
        candidates = Candidates(logits, topo_map.stood_on[rows], *lengths)
        weighed = weigh_choices(candidates, choices, end_rows)
        self._proposed_end.pop(here, None)
        if weighed.argmax() == 0:
            self._proposed_end[here] = ends[logits[end_rows].argmax()]
        return weighed

    def _encode_panoramas(self, panoramas: list[PanoramaInputs]) -> list[Sequence[Array]]:
        """Return each panorama's tokens, and the embedding of its place."""
        if len(panoramas) < 2 or not self._runtime.joins:
            return [self._runtime.panorama(**inputs._asdict()) for inputs in panoramas]
        joined = PanoramaInputs(*map(np.concatenate, zip(*panoramas, strict=True)))
        tokens, _ = self._runtime.panorama(**joined._asdict())
        per_panorama = np.split(tokens, np.cumsum([len(inputs.kinds) for inputs in panoramas[:-1]]))
        return list(zip(per_panorama, tokens[joined.kinds == VIEW], strict=True))

    def _remember(
        self,
        observation: Observation,
        inputs: PanoramaInputs,
        tokens: Array,
        place_embedding: Array,
    ) -> None:
        self._observation = observation
        self._kinds = inputs.kinds
        self._tokens = tokens
        waypoint_count = len(observation.waypoints)
        self._places.update(observation, place_embedding, tokens[:waypoint_count])
        if self.info.window and self._config.reads == "captions":
            means = inputs.features[: waypoint_count + 1, :WIDTH]
            means = means / np.sqrt(np.einsum("ij,ij->i", means, means))[:, None]
            self._captions.update(observation, means[waypoint_count], means[:waypoint_count])

    def _select_rows(self, topo_map: TopoMap, visits: Sequence[str]) -> Array:
        """Return the indices of the places that the network sees at this step."""
        if not 0 < self.info.window < len(topo_map.places):
            return np.arange(len(topo_map.places))
        relevance = None
        if isinstance(self._featurizer, CaptionFeaturizer):
            if self._query is None:
                (self._query,) = self._featurizer.encoder.embed([self._instruction], keep=False)
            # einsum, since BLAS would start threads for this.
            relevance = np.einsum("ij,j->i", self._captions.all(), self._query)
        return choose_window(topo_map, self._observation, visits, self.info.window, relevance)

    def _encode_text(self, sentence: str, stage: Stage) -> dict[str, Array]:
        tokens, words = self._featurizer.text(sentence)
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


def _pool_frontiers(logits: Array, frontier: Array) -> Array:
    """Raise all frontier logits equally, until the best has the probability of them all.

    Otherwise the agent stops at 20% whenever the other 80% is spread over five frontiers.
    """
    if not frontier.any():
        return logits
    total = np.logaddexp.reduce(logits[frontier])
    return np.asarray(logits + frontier * (total - logits[frontier].max()))
