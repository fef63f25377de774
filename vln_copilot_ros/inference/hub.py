"""Finds the files of pretrained models, on Hugging Face or under $VLN_COPILOT_MODELS."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from vln_copilot_ros.core.errors import InputError, MissingDependencyError
from vln_copilot_ros.core.user_input import user_path


def model_file(model: str, name: str) -> Path:
    """Returns the local path of one file of a model, and downloads it the first time.

    If $VLN_COPILOT_MODELS is set, the file must be in that folder, and nothing is downloaded.

    Args:
        model: The model's name on Hugging Face, such as "Xenova/all-MiniLM-L6-v2".
        name: The file's path inside the model.

    Raises:
        MissingDependencyError: The file is not there, and cannot be downloaded.
    """
    if folder := os.environ.get("VLN_COPILOT_MODELS"):
        path = user_path(folder) / model / name
        if not path.is_file():
            raise MissingDependencyError(f"VLN_COPILOT_MODELS is set, but {path} does not exist")
        return path
    cached = try_to_load_from_cache(model, name)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The hub's client raises those of whichever HTTP library it uses.
        raise MissingDependencyError(
            f"cannot download {name} of {model} from Hugging Face ({type(error).__name__}). "
            f"Without a network, put it at $VLN_COPILOT_MODELS/{model}/{name}"
        ) from error


def model_source(model: str) -> str:
    """Returns what to give `from_pretrained`: the model's local folder, or else its name."""
    source = str(user_path(model))
    if (folder := os.environ.get("VLN_COPILOT_MODELS")) and not Path(source).is_dir():
        return str(user_path(folder) / model)
    return source


def model_identity(model: str) -> str:
    """Returns a text for cache keys, which changes when a file in the model's folder does."""
    modified_ns = [
        path.stat().st_mtime_ns for path in Path(model_source(model)).glob("*") if path.is_file()
    ]
    return f"{model} {max(modified_ns, default=0)}"


def load_tokenizer(path: Path, max_tokens: int) -> Tokenizer:
    """Loads a tokenizer that never pads, and cuts texts to `max_tokens` with [CLS] and [SEP]."""
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is not a tokenizer: {error}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer
