"""Pretrained models from Hugging Face or a folder, on the device that was asked for."""

from typing import Any

import torch
import transformers

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.hub import model_source


def torch_device(provider: Provider) -> str:
    """PyTorch's models take tensorrt to mean cuda."""
    if provider in ("cuda", "tensorrt") and not torch.cuda.is_available():
        raise MissingDependencyError(f"the provider {provider} was asked for; PyTorch finds no GPU")
    return "cuda" if provider != "cpu" and torch.cuda.is_available() else "cpu"


def pretrained(kind: Any, model: str, **options: object) -> Any:
    """`kind.from_pretrained`, which asks the network only for what is not cached."""
    transformers.logging.set_verbosity_error()
    source = model_source(model)
    try:
        try:
            return kind.from_pretrained(source, local_files_only=True, **options)
        except Exception:
            return kind.from_pretrained(source, **options)
    except Exception as error:  # The library and its HTTP client share no base class.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise MissingDependencyError(
            f"cannot load the model {model}: {reason} Without a network, put its files in "
            f"$VLN_COPILOT_MODELS/{model}"
        ) from error


def pretrained_network(
    kind: Any, model: str, device: str, dtype: torch.dtype = torch.float32
) -> Any:
    """Refuses a partial match, which the library would fill with random weights."""
    transformers.logging.disable_progress_bar()
    network, report = pretrained(kind, model, output_loading_info=True)
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise MissingDependencyError(f"{model} is no {kind.__name__}: it lacks {missing[0]}")
    return network.to(device, dtype).eval()
