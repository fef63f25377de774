"""Scores how well routes fit an instruction, with the speaker in ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.inference.sessions import open_model
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.policy.speaker._sentences import (
    DIRECTIONS,
    GOAL_ORIENTED,
    SpeakerConfig,
    number_words,
    spoken_words,
)
from vln_copilot_ros.policy.speaker.routes import RouteInputs

DEFAULT_SCORER = DEFAULT_BUNDLE.with_name("speaker.onnx")
CONFIG_KEY = "speaker"  # In the model's metadata.


class RouteScorer(Protocol):
    """The half of a `Speaker` that scores. That class explains each member."""

    reader: CaptionFeaturizer

    def kind_of(self, instruction: str, route: RouteInputs) -> int: ...

    def fits(self, instruction: str, routes: Sequence[RouteInputs], kind: int) -> Array: ...


class OnnxScorer:
    """A `RouteScorer` that runs the file which `export_scorer` wrote, on the CPU."""

    def __init__(self, path: Path = DEFAULT_SCORER) -> None:
        self._session = open_model(path, "cpu")
        metadata = self._session.get_modelmeta().custom_metadata_map
        config = SpeakerConfig.model_validate_json(metadata[CONFIG_KEY])
        self.reader = CaptionFeaturizer(SentenceEncoder(), config.caption_words)
        self._numbers = {word: number for number, word in enumerate(config.words)}

    def kind_of(self, instruction: str, route: RouteInputs) -> int:
        kinds = DIRECTIONS, GOAL_ORIENTED
        return max(kinds, key=lambda kind: float(self.fits(instruction, [route], kind)[0]))

    def fits(self, instruction: str, routes: Sequence[RouteInputs], kind: int) -> Array:
        sentence = number_words(spoken_words(instruction), kind, self._numbers)
        lengths = np.array([len(route.sights) for route in routes])
        valid = np.arange(lengths.max()) < lengths[:, None]
        inputs = {"sentences": np.tile(sentence, (len(routes), 1)), "valid": valid}
        for name, arrays in zip(RouteInputs._fields, zip(*routes, strict=True), strict=True):
            inputs[name] = np.zeros((*valid.shape, arrays[0].shape[1]), np.float32)
            inputs[name][valid] = np.concatenate(arrays)
        return np.asarray(self._session.run(None, inputs)[0])
