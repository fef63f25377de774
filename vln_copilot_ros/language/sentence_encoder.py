"""The frozen sentence encoder that turns captions and instructions into vectors."""

from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from vln_copilot_ros.core.files import cache_folder, sha256
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.inference.hub import load_tokenizer, model_file
from vln_copilot_ros.inference.sessions import open_model
from vln_copilot_ros.language.embedding_cache import EmbeddingCache

MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, exported to ONNX
WIDTH = 384
MAX_TOKENS = 200
MASK = 103  # The id of [MASK] in BERT's vocabulary, which MiniLM shares.
_BATCH_SIZE = 64


@lru_cache(maxsize=1)
def _open_weights(path: Path, modified_ns: int) -> tuple[str, Any]:
    """Returns the digest and the session, which a process's encoders share while the file stays."""
    return sha256([path]), open_model(path, "cpu")


class SentenceEncoder:
    """Embeds texts with MiniLM on the CPU, without PyTorch. Texts are cut to MAX_TOKENS.

    Attributes:
        digest: The SHA-256 of the model's weights.
    """

    def __init__(self) -> None:
        weights = model_file(MODEL, "onnx/model.onnx")
        self.digest, self._model = _open_weights(weights, weights.stat().st_mtime_ns)
        self._tokenizer = load_tokenizer(model_file(MODEL, "tokenizer.json"), MAX_TOKENS)
        self._cache = EmbeddingCache(cache_folder() / f"embeddings-v1-{self.digest[:16]}.sqlite")

    def pieces(self, sentence: str) -> list[str]:
        """Returns the sentence's word pieces, with [CLS] first and [SEP] last."""
        return list(self._tokenizer.encode(sentence).tokens)

    def encode_pieces(self, sentence: str, hidden: Container[int] = ()) -> Array:
        """Returns a vector for each of `pieces(sentence)`, (pieces, WIDTH).

        The pieces whose indices are in `hidden` are replaced by [MASK] first.
        """
        ids = self._tokenizer.encode(sentence).ids
        return self._run([[MASK if i in hidden else piece for i, piece in enumerate(ids)]])[0]

    def embed(self, sentences: Sequence[str], keep: bool = True) -> Array:
        """Returns each sentence's normalised mean over its pieces, (sentences, WIDTH) in float32.

        With `keep`, new embeddings are added to the cache on disk.
        """
        known = self._cache.get(set(sentences))
        ids = {text: self._tokenizer.encode(text).ids for text in sentences if text not in known}
        # Sentences of one length need no padding, so none depends on the others in its batch.
        for _, group in groupby(sorted(ids, key=lambda t: len(ids[t])), lambda t: len(ids[t])):
            texts = list(group)
            for first in range(0, len(texts), _BATCH_SIZE):
                batch = texts[first : first + _BATCH_SIZE]
                means = self._run([ids[text] for text in batch]).mean(axis=1)
                new = dict(zip(batch, means / np.linalg.norm(means, axis=1)[:, None], strict=True))
                if keep:
                    self._cache.put(new)
                known |= new
        return np.array([known[text] for text in sentences], np.float32).reshape(-1, WIDTH)

    def _run(self, ids: list[list[int]]) -> Array:
        tokens = np.array(ids, np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        return np.asarray(self._model.run(None, inputs)[0])
