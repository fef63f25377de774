"""Featurizers turn an instruction and an observation into the network's input arrays."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.inference.hub import load_tokenizer
from vln_copilot_ros.language.sentence_encoder import MASK, WIDTH, SentenceEncoder
from vln_copilot_ros.policy.model.config import MAX_BOX_TOKENS, MAX_TEXT_TOKENS, NetworkConfig
from vln_copilot_ros.policy.model.inputs import (
    PanoramaInputs,
    TextInputs,
    panorama_inputs,
    pooled_inputs,
)

_EMBEDDING_SCALE = 4  # Makes a place's mean embedding about as long as its words' part.
_WORD_SCALE = 8  # Gives a word's vector about the length of the encoder's own token vectors.
_CAPTIONS_PER_RARE_WORD = 40  # The ratio of the sizes of their caches.
_WORD = re.compile(r"[^\W_]+|[.,]")


def stem(piece: str) -> str:
    """Drop a plural's "s", which is enough to let "towels" match "towel"."""
    return piece.removesuffix("s") if len(piece) > 3 else piece


def rescale_means(features: Array) -> None:
    """Turn means of captions' features (n, WIDTH + vocabulary) into the network's, in place."""
    features[:, :WIDTH] *= _EMBEDDING_SCALE
    features[:, WIDTH:] **= 0.5  # The first mention of a word tells most.


class CaptionFeaturizer:
    """Makes the inputs of a network that reads captions.

    A caption's features are its sentence embedding, followed by a 1 for each vocabulary word that
    it contains. `text(instruction)` returns an instruction's `TextInputs`.

    Args:
        encoder: The frozen sentence encoder.
        vocabulary: The word stems that get a column.
        capacity: How many captions' features are cached.
        texts: How many instructions' inputs are cached.
    """

    def __init__(
        self,
        encoder: SentenceEncoder,
        vocabulary: Sequence[str] = (),
        capacity: int = 10_000,
        texts: int = 4,
    ) -> None:
        """It keeps up to `capacity` captions' features, and `texts` instructions'."""
        self.encoder = encoder
        self._numbers = {word: number for number, word in enumerate(vocabulary, 1)}
        self._capacity = capacity
        self._cache: dict[str, Array] = {}
        self.text = lru_cache(texts)(self._featurize_text)

    def panorama(self, observation: Observation) -> PanoramaInputs:
        boxes = self.features([box.caption for box in observation.boxes[:MAX_BOX_TOKENS]])
        inputs = pooled_inputs(observation, self.view_features(observation), boxes)
        rescale_means(inputs.features)
        return inputs

    def view_features(self, observation: Observation) -> Array:
        """Return the features of each view's caption. Raises `PolicyError` if none has one."""
        captions = [view.caption for view in observation.views]
        if not any(captions):
            raise PolicyError(
                f"this policy reads captions, and the observation at {observation.place} has none"
            )
        return self.features(captions)

    def features(self, captions: Sequence[str]) -> Array:
        """Return a row for each caption, (len(captions), WIDTH + vocabulary)."""
        if len(self._cache) > self._capacity:
            self._cache.clear()
        if new := list({caption for caption in captions if caption not in self._cache}):
            for caption, embedding in zip(new, self.encoder.embed(new), strict=True):
                present = np.zeros(1 + len(self._numbers), np.float32)
                present[self._look_up_words(caption)] = 1
                self._cache[caption] = np.concatenate([embedding, present[1:]])
        rows = np.array([self._cache[caption] for caption in captions], np.float32)
        return rows.reshape(len(captions), WIDTH + len(self._numbers))

    def _featurize_text(self, instruction: str) -> TextInputs:
        return TextInputs(self.encoder.encode_pieces(instruction), self._look_up_words(instruction))

    def masked_text(self, instruction: str, hidden: list[int]) -> tuple[TextInputs, Array]:
        """Mask the pieces at the positions `hidden`, and also return their vocabulary numbers."""
        words = self._look_up_words(instruction)
        answers = words[hidden]
        words[hidden] = 0
        return TextInputs(self.encoder.encode_pieces(instruction, hidden), words), answers

    def _look_up_words(self, sentence: str) -> Array:
        return np.array([self._numbers.get(stem(p), 0) for p in self.pieces(sentence)], np.int64)

    def pieces(self, sentence: str) -> list[str]:
        """Split a sentence into the network's tokens, between a first and a last mark."""
        return self.encoder.pieces(sentence)


class _WordFeaturizer(CaptionFeaturizer):
    """Embeds each word of an instruction by itself, and leaves their order to the network.

    Training can then reword an instruction, or write a new one, without running the encoder.
    """

    @cached_property
    def _rare_word(self) -> Callable[[str], Array]:
        """Embeds a word from outside the vocabulary, with a small cache in memory."""
        cache = lru_cache(self._capacity // _CAPTIONS_PER_RARE_WORD)
        return cache(lambda word: self.encoder.embed([word], keep=False)[0])

    def pieces(self, sentence: str) -> list[str]:
        return ["[CLS]", *_WORD.findall(sentence.lower())[: MAX_TEXT_TOKENS - 2], "[SEP]"]

    def _featurize_text(self, instruction: str) -> TextInputs:
        """Embed each word. One outside the vocabulary, such as a name, is never stored on disk."""
        words, numbers = self.pieces(instruction), self._look_up_words(instruction)
        vectors = [
            self.features([word])[0, :WIDTH] if number else self._rare_word(word)
            for word, number in zip(words, numbers, strict=True)
        ]
        return TextInputs(_WORD_SCALE * np.array(vectors), numbers)

    def masked_text(self, instruction: str, hidden: list[int]) -> tuple[TextInputs, Array]:
        text = self._featurize_text(instruction)
        answers = text.words[hidden]
        text.tokens[hidden] = text.words[hidden] = 0
        return text, answers


def caption_featurizer(routes: bool) -> type[CaptionFeaturizer]:
    """Return the class that featurizes for a caption network, with or without `routes`."""
    return _WordFeaturizer if routes else CaptionFeaturizer


class ImageFeaturizer:
    """Makes the inputs that published checkpoints expect: word pieces and image features."""

    def __init__(self, config: NetworkConfig, tokenizer: Path) -> None:
        self._config = config
        self._tokenizer = load_tokenizer(tokenizer, MAX_TEXT_TOKENS)

    def text(self, instruction: str) -> TextInputs:
        tokens = np.array(self._tokenizer.encode(instruction).ids, np.int64)
        return TextInputs(tokens, np.zeros_like(tokens))

    def masked_text(self, instruction: str, hidden: list[int]) -> tuple[TextInputs, Array]:
        """Mask the pieces at the positions `hidden`, and also return their ids."""
        text = self.text(instruction)
        answers = text.tokens[hidden]
        text.tokens[hidden] = MASK
        return text, answers

    def panorama(self, observation: Observation) -> PanoramaInputs:
        config = self._config
        features = observation.features
        if features is None:
            raise PolicyError(
                f"this policy reads image features, and the observation at {observation.place} "
                "has none"
            )
        views = _take_columns(features.views, config.view_width, "view")
        box_width = config.box_width or config.view_width
        boxes = np.empty((0, box_width), np.float32)
        if config.grounding_head and observation.boxes:
            boxes = _take_columns(features.boxes[:MAX_BOX_TOKENS], box_width, "object")
        return panorama_inputs(observation, views, boxes)


Featurizer = CaptionFeaturizer | ImageFeaturizer


def _take_columns(features: Array, width: int, kind: str) -> Array:
    """Drop the class scores that published feature files append, which navigation ignores."""
    if features.shape[1] < width:
        raise PolicyError(
            f"the {kind} features are {features.shape[1]} wide, and the policy needs {width}"
        )
    return features[:, :width]
