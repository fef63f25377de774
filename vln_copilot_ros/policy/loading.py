"""From a policy's name or path to the policy. Only a checkpoint imports PyTorch."""

from pathlib import Path

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import sha256
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.language import sentence_encoder
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.match import MatchPolicy
from vln_copilot_ros.policy.model.config import BERT, NetworkConfig
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer, Featurizer, ImageFeaturizer
from vln_copilot_ros.policy.model.window import CAPTION_WINDOW
from vln_copilot_ros.policy.runtime.bundle import MANIFEST, TOKENIZER, read_manifest
from vln_copilot_ros.policy.runtime.onnx_runtime import onnx_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy

DEFAULT_BUNDLE = Path(__file__).parents[1] / "weights" / "default"


def load_policy(name: str, provider: Provider = "auto", window: int | None = None) -> Policy:
    """With no `window`, a caption policy has CAPTION_WINDOW, and a published one sees all."""
    if name.lower() == "match":
        if provider not in ("auto", "cpu"):
            raise PolicyError(f"the provider {provider} was asked for, but match runs on the CPU")
        return MatchPolicy(sentence_encoder.SentenceEncoder())
    path = policy_path(name)
    load = _from_bundle if path.is_dir() else _from_checkpoint
    return load("default" if name.lower() == "default" else name, path, provider, window)


def policy_path(name: str) -> Path:
    """A bundle's folder, or a checkpoint."""
    if name.lower() == "default":
        return DEFAULT_BUNDLE
    path = user_path(name)
    if not path.exists():
        raise PolicyError(
            f"there is no policy {name!r}: give default, match, or the path of an ONNX bundle "
            "or a PyTorch checkpoint"
        )
    in_bundle = path.is_file() and (path.name == MANIFEST or path.suffix == ".onnx")
    return path.parent if in_bundle else path


def _from_bundle(name: str, folder: Path, provider: Provider, window: int | None) -> Policy:
    manifest = read_manifest(folder)
    config, runtime = manifest.network, onnx_runtime(folder, manifest, provider)
    if config.reads == "captions" and manifest.text_model != sentence_encoder.MODEL:
        raise PolicyError(
            f"{folder} reads through {manifest.text_model!r}; "
            f"this release has {sentence_encoder.MODEL}"
        )
    reader = featurizer_for(config, folder / TOKENIZER)
    digest = sha256([folder / MANIFEST])
    return TransformerPolicy(name, digest, config, reader, runtime, _window(config, window))


def _from_checkpoint(name: str, path: Path, provider: Provider, window: int | None) -> Policy:
    require("torch", f"reading {path} as a checkpoint")
    from vln_copilot_ros.policy.runtime.checkpoints import load_network
    from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime

    network = load_network(path)
    config, runtime = network.config, torch_runtime(network, provider)
    reader = featurizer_for(config)
    return TransformerPolicy(name, sha256([path]), config, reader, runtime, _window(config, window))


def _window(config: NetworkConfig, given: int | None) -> int:
    return CAPTION_WINDOW * (config.reads == "captions") if given is None else given


def featurizer_for(config: NetworkConfig, tokenizer: Path | None = None) -> Featurizer:
    if config.reads == "captions":
        return CaptionFeaturizer(sentence_encoder.SentenceEncoder(), config.vocabulary)
    return ImageFeaturizer(config, tokenizer or model_file(BERT, TOKENIZER))
