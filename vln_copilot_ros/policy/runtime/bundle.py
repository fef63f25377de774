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
    """`files` maps each file's name to its SHA-256. `text_model` is the sentence encoder
    of a caption policy, or else the source of the tokenizer. `inputs` are those that each
    stage's graph takes, and `trial_logits` are PyTorch's, in fp32, for `stages.trial`."""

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
    return [f"{s}.onnx" for s in config.stages] + [TOKENIZER] * (config.reads == "features")


def read_manifest(folder: Path) -> Manifest:
    """The manifest, once every file has been found to match it."""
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
    for name in bundle_files(manifest.network) + [WEIGHTS] * (WEIGHTS in manifest.files):
        if not (folder / name).is_file():
            raise PolicyError(f"the bundle {folder} lacks {name}")
        if sha256([folder / name]) != manifest.files.get(name):
            raise PolicyError(f"{folder / name} is damaged: its hash is not the one in {MANIFEST}")
    return manifest
