"""Files of pretrained models, from Hugging Face or from a folder of the user's."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer

from vln_copilot_ros.core.errors import InputError, MissingDependencyError
from vln_copilot_ros.core.user_input import user_path


def model_file(model: str, name: str) -> Path:
    """A model's file. Once it has been downloaded, the network is not asked again."""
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
    """The folder that stands for a model, or else its name."""
    source = str(user_path(model))
    if (folder := os.environ.get("VLN_COPILOT_MODELS")) and not Path(source).is_dir():
        return str(user_path(folder) / model)
    return source


def model_identity(model: str) -> str:
    """For caches. It changes when a folder's files do."""
    saved = [
        path.stat().st_mtime_ns for path in Path(model_source(model)).glob("*") if path.is_file()
    ]
    return f"{model} {max(saved, default=0)}"


def load_tokenizer(path: Path, max_tokens: int) -> Tokenizer:
    """A tokenizer that never pads, and cuts a text to `max_tokens`, [CLS] and [SEP] included."""
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path} is not a tokenizer: {error}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer
