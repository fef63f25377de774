"""Loads a policy by its name or path. PyTorch is imported only for a checkpoint."""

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
from vln_copilot_ros.policy.model.featurizers import Featurizer, ImageFeaturizer, caption_featurizer
from vln_copilot_ros.policy.model.window import CAPTION_WINDOW
from vln_copilot_ros.policy.runtime.bundle import MANIFEST, TOKENIZER, read_manifest
from vln_copilot_ros.policy.runtime.onnx_runtime import onnx_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy

DEFAULT_BUNDLE = Path(__file__).parents[1] / "weights" / "default"


def load_policy(name: str, provider: Provider = "auto", window: int | None = None) -> Policy:
    """Load a navigation policy, ready to be given to an `Agent` or a `Navigator`.

    Args:
        name: "default" for the shipped policy, "match" for the untrained text-similarity baseline,
            or a path. The path is that of an ONNX bundle (its folder, its manifest or one of its
            graphs), or of a PyTorch checkpoint: ours, DUET's or GR-DUET's.
        provider: Where the network runs: "cpu", "cuda", "tensorrt" (bundles only), or "auto" for
            the fastest of these that works. "match" and int8 bundles run only on the CPU.
        window: The maximum number of places that the network sees at one step, which bounds the
            step's cost on a large map. 0 shows every place. None means 256 for a policy that reads
            captions, and 0 for one that reads image features. "match" ignores it.

    Returns:
        A policy that has observed nothing yet. Its `info` says which inputs it needs.

    Raises:
        PolicyError: There is no such policy, its files are damaged or of a newer format, or it
            cannot run on `provider`.
        InputError: The bundle's manifest or tokenizer cannot be parsed.
        MissingDependencyError: A checkpoint was given and PyTorch is not installed, or the sentence
            encoder or the tokenizer is not on this machine and cannot be downloaded.
    """
    if name.lower() == "match":
        if provider not in ("auto", "cpu"):
            raise PolicyError(f"the provider {provider} was asked for, but match runs on the CPU")
        return MatchPolicy(sentence_encoder.SentenceEncoder())
    path = policy_path(name)
    load = _load_bundle if path.is_dir() else _load_checkpoint
    return load("default" if name.lower() == "default" else name, path, provider, window)


def policy_path(name: str) -> Path:
    """Return the bundle folder or the checkpoint file that a policy's name refers to."""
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


def _load_bundle(name: str, folder: Path, provider: Provider, window: int | None) -> Policy:
    manifest = read_manifest(folder)
    config = manifest.network
    runtime = onnx_runtime(folder, manifest, provider)
    if config.reads == "captions" and manifest.text_model != sentence_encoder.MODEL:
        raise PolicyError(
            f"{folder} reads through {manifest.text_model!r}; "
            f"this release has {sentence_encoder.MODEL}"
        )
    featurizer = featurizer_for(config, folder / TOKENIZER)
    digest = sha256([folder / MANIFEST])
    return TransformerPolicy(
        name, digest, config, featurizer, runtime, _choose_window_size(config, window)
    )


def _load_checkpoint(name: str, path: Path, provider: Provider, window: int | None) -> Policy:
    require("torch", f"reading {path} as a checkpoint")
    from vln_copilot_ros.policy.runtime.checkpoints import load_network
    from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime

    network = load_network(path)
    config = network.config
    runtime = torch_runtime(network, provider)
    featurizer = featurizer_for(config)
    return TransformerPolicy(
        name, sha256([path]), config, featurizer, runtime, _choose_window_size(config, window)
    )


def _choose_window_size(config: NetworkConfig, given: int | None) -> int:
    if given is not None:
        return given
    return CAPTION_WINDOW if config.reads == "captions" else 0


def featurizer_for(config: NetworkConfig, tokenizer: Path | None = None) -> Featurizer:
    """Build the featurizer that makes this network's inputs.

    `tokenizer` is used only with image features, and defaults to BERT's.
    """
    if config.reads == "captions":
        encoder = sentence_encoder.SentenceEncoder()
        return caption_featurizer(config.routes)(encoder, config.vocabulary)
    return ImageFeaturizer(config, tokenizer or model_file(BERT, TOKENIZER))
