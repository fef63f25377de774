"""Warns of what the simulated house is about to download."""

import os
import sys

from huggingface_hub import try_to_load_from_cache

from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.worlds.house.library import _find_furniture

# Each model's largest file, and the megabytes of all that is fetched of it.
_MODELS = {
    "Xenova/all-MiniLM-L6-v2": ("onnx/model.onnx", 91),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("model.safetensors", 480),
    "google/siglip2-base-patch16-224": ("model.safetensors", 1540),
}
_COPILOT = {"HuggingFaceTB/SmolLM2-1.7B-Instruct": ("model.safetensors", 3425)}
_VOICE = {"openai/whisper-base": ("model.safetensors", 295)}
_FURNITURE_MB = 120


def warn_of_downloads(parameters: Parameters) -> None:
    """Prints the sizes of the usual models and of the furniture, where they are not here yet."""
    models = _MODELS.copy()
    models |= _COPILOT if parameters.get("copilot", {}).get("copilot") == "default" else {}
    models |= _VOICE if parameters.get("console", {}).get("voice") == "default" else {}
    sizes = {
        model: megabytes
        for model, (name, megabytes) in models.items()
        if not (os.environ.get("VLN_COPILOT_MODELS") or try_to_load_from_cache(model, name))
    }
    sizes |= {} if _find_furniture() else {"Sweet Home 3D's furniture": _FURNITURE_MB}
    if sizes:
        lines = (f"  {megabytes:5,} MB  {name}" for name, megabytes in sizes.items())
        total = f"This first run downloads {sum(sizes.values()) / 1000:.1f} GB, which are kept:"
        print(total, *lines, sep="\n", file=sys.stderr, flush=True)
