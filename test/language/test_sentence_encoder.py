import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

CAPTIONS = ["a bathroom with a sink", "a kitchen with a stove", "a bed"]


def test_embeddings_are_the_original_models():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokens = AutoTokenizer.from_pretrained(name)(CAPTIONS[:2], return_tensors="pt")
    with torch.no_grad():
        expected = AutoModel.from_pretrained(name)(**tokens).last_hidden_state.mean(1)
    expected = torch.nn.functional.normalize(expected).numpy()
    np.testing.assert_allclose(SentenceEncoder().embed(CAPTIONS[:2]), expected, atol=1e-5)


def test_neither_the_batch_nor_the_cache_changes_an_embedding(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    encoder = SentenceEncoder()
    alone = np.vstack([encoder.embed([caption], keep=False) for caption in CAPTIONS])
    together = encoder.embed(CAPTIONS)
    np.testing.assert_allclose(together, alone, atol=1e-6)
    monkeypatch.setattr(SentenceEncoder, "_run", None)
    np.testing.assert_array_equal(SentenceEncoder().embed(CAPTIONS), together)


def test_a_broken_cache_costs_only_a_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert SentenceEncoder().embed(CAPTIONS).shape == (3, 384)
    assert "without the cache" in caplog.text


def test_a_model_missing_from_the_users_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("VLN_COPILOT_MODELS", str(tmp_path))
    with pytest.raises(MissingDependencyError, match=r"onnx/model\.onnx does not exist"):
        SentenceEncoder()
