"""SigLIP's text tower in NumPy. It reads each layer's weights as it needs them, and keeps none."""

import json
import re
from collections.abc import Sequence

import numpy as np
from safetensors import SafetensorError, safe_open
from scipy.special import softmax
from sentencepiece import SentencePieceProcessor

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._image_text.model_files import file_of

_TOKENS = 64  # SigLIP was trained on texts padded to this length, and attends to the padding.
_LAYER_NORM_EPSILON = 1e-6


class TextTower:
    """Embeds texts in the space of a SigLIP model's images.

    Raises:
        MissingDependencyError: The model's files are absent, and cannot be downloaded.
    """

    def __init__(self, model: str) -> None:
        self._path = file_of(model, "model.safetensors")
        config = json.loads(file_of(model, "config.json").read_bytes()).get("text_config", {})
        self._layers = config.get("num_hidden_layers", 12)
        self._heads = config.get("num_attention_heads", 12)
        options = json.loads(file_of(model, "tokenizer_config.json").read_bytes())
        self._is_first_version = options["tokenizer_class"] == "SiglipTokenizer"
        pieces = file_of(model, "spiece.model" if self._is_first_version else "tokenizer.model")
        # This loads twenty times as fast as the same pieces in tokenizer.json do.
        self._tokenizer = SentencePieceProcessor(model_file=str(pieces))
        self._padding = self._tokenizer.piece_to_id(options["pad_token"])

    def embed(self, texts: Sequence[str]) -> Array:
        """(texts, width) vectors, which are not normalised."""
        ids = [self._tokenize(text) for text in texts]
        try:
            with safe_open(self._path, "numpy") as self._weights:
                table = self._weights.get_slice("text_model.embeddings.token_embedding.weight")
                x = np.array([[table[i : i + 1][0] for i in row] for row in ids], np.float32)
                x += self._weight("embeddings.position_embedding.weight")
                for layer in range(self._layers):
                    x = self._block(f"encoder.layers.{layer}", x)
                return self._linear("head", self._normalise("final_layer_norm", x[:, -1]))
        except SafetensorError as error:
            raise MissingDependencyError(f"{self._path} is no SigLIP model: {error}") from error

    def _tokenize(self, text: str) -> list[int]:
        text = re.sub(r"[^\w\s]", "", text) if self._is_first_version else text
        ids = [*self._tokenizer.encode(text)[: _TOKENS - 1], self._tokenizer.eos_id()]
        return ids + [self._padding] * (_TOKENS - len(ids))

    def _block(self, name: str, x: Array) -> Array:
        x = x + self._attend(f"{name}.self_attn", self._normalise(f"{name}.layer_norm1", x))
        h = self._linear(f"{name}.mlp.fc1", self._normalise(f"{name}.layer_norm2", x))
        gelu = 0.5 * h * (1 + np.tanh(0.7978846 * h * (1 + 0.044715 * h * h)))
        return np.asarray(x + self._linear(f"{name}.mlp.fc2", gelu))

    def _attend(self, name: str, x: Array) -> Array:
        query, key, value = (
            self._linear(f"{name}.{part}_proj", x)
            .reshape(len(x), _TOKENS, self._heads, -1)
            .swapaxes(1, 2)
            for part in "qkv"
        )
        weights = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5, axis=-1)
        return self._linear(f"{name}.out_proj", (weights @ value).swapaxes(1, 2).reshape(x.shape))

    def _linear(self, name: str, x: Array) -> Array:
        rows = x.reshape(-1, x.shape[-1]) @ self._weight(f"{name}.weight").T
        return np.asarray(rows.reshape(*x.shape[:-1], -1) + self._weight(f"{name}.bias"))

    def _normalise(self, name: str, x: Array) -> Array:
        spread = np.sqrt(x.var(-1, keepdims=True) + _LAYER_NORM_EPSILON)
        standard = (x - x.mean(-1, keepdims=True)) / spread
        return np.asarray(standard * self._weight(f"{name}.weight") + self._weight(f"{name}.bias"))

    def _weight(self, name: str) -> Array:
        return np.asarray(self._weights.get_tensor(f"text_model.{name}"), np.float32)
