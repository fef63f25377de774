"""Where a SigLIP model's files are, and where what is computed from them is cached."""

from hashlib import sha256
from pathlib import Path

from vln_copilot_ros.core.files import cache_folder
from vln_copilot_ros.inference.hub import model_file, model_identity, model_source
from vln_copilot_ros.perception._image_text.regions import encoder_name


def file_of(model: str, name: str) -> Path:
    """One file of a model's folder, or of the model with this name on Hugging Face."""
    local = Path(model_source(model)) / name
    return local if local.is_file() else model_file(model, name)


def cache_of(model: str) -> Path:
    """The folder for the model's exported graphs and embedded phrases."""
    key = sha256(ascii(encoder_name(model_identity(model))).encode()).hexdigest()
    return cache_folder() / f"siglip-v3-{key[:16]}"
