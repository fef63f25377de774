"""A policy bundle: a folder with each stage as an ONNX graph, and a manifest."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.files import read_json, sha256, validate
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.runtime.stages import signature

FORMAT_VERSION = 1
MANIFEST = "bundle.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "weights.safetensors"  # Only training reads it, and a bundle need not have it.
Precision = Literal["fp32", "fp16", "int8"]


class Manifest(BaseModel):
    """The content of a bundle's bundle.json.

    Attributes:
        terms: The terms of use that the weights fall under.
        source: Where the weights came from, such as the checkpoint and its recipe.
        text_model: A caption policy's sentence encoder, or else the source of the tokenizer.
        files: Each file's SHA-256, by name.
        inputs: The inputs that each stage's graph takes.
        trial_logits: PyTorch's fp32 result for `stages.trial`, which a runtime must reproduce.
    """

    format_version: int = FORMAT_VERSION
    written_by: str
    terms: str
    source: dict[str, JsonValue]
    text_model: str
    files: dict[str, str]
    network: NetworkConfig
    precision: Precision
    inputs: dict[str, list[str]]
    trial_logits: list[float]


def bundle_files(config: NetworkConfig) -> list[str]:
    """List the files that a bundle of this network needs, beside its manifest."""
    graphs = [f"{stage}.onnx" for stage in config.stages]
    return [*graphs, TOKENIZER] if config.reads == "features" else graphs


def read_manifest(folder: Path) -> Manifest:
    """Read a bundle's manifest, and check every file against its hash.

    Raises:
        PolicyError: The folder is no bundle, is of another format, or is damaged.
    """
    path = folder / MANIFEST
    if not path.is_file():
        raise PolicyError(f"{folder} is not a policy bundle: it has no {MANIFEST}")
    content = read_json(path, dict[str, Any])
    if content.get("format_version") != FORMAT_VERSION:
        raise PolicyError(
            f"{path} has bundle format {content.get('format_version')!r}, and this release reads "
            f"{FORMAT_VERSION}; a newer format needs a newer vln_copilot_ros"
        )
    manifest = validate(content, Manifest, str(path))
    for stage in manifest.network.stages:
        if not {*manifest.inputs.get(stage, [""])} <= signature(manifest.network, stage).keys():
            raise PolicyError(f"{path} is damaged: its inputs are not those of the {stage} stage")
    for name in bundle_files(manifest.network) + ([WEIGHTS] if WEIGHTS in manifest.files else []):
        if not (folder / name).is_file():
            raise PolicyError(f"the bundle {folder} lacks {name}")
        if sha256([folder / name]) != manifest.files.get(name):
            raise PolicyError(f"{folder / name} is damaged: its hash is not the one in {MANIFEST}")
    return manifest
