"""ONNX Runtime sessions that run where they were asked to, or not at all."""

from pathlib import Path
from typing import Any

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.settings import Provider

_PROVIDERS = {"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}


def open_model(path: Path, provider: Provider) -> Any:
    """An InferenceSession. Its first provider is the one in use."""
    require("onnxruntime", "running an ONNX model")
    import onnxruntime

    available = onnxruntime.get_available_providers()
    wanted = list(_PROVIDERS.values()) if provider == "auto" else [_PROVIDERS[provider]]
    options = onnxruntime.SessionOptions()
    # Several sessions and nodes take turns on a few cores, so an idle thread must sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(
            str(path),
            options,
            [name for name in wanted if name in available] or [_PROVIDERS["cpu"]],
        )
    except Exception as error:  # The runtime's exceptions share no base class.
        raise PolicyError(f"ONNX Runtime cannot load {path}: {error}") from error
    if session.get_providers()[0] not in wanted:
        raise PolicyError(
            f"the provider {provider} was asked for, but this ONNX Runtime cannot use "
            f"{wanted[0]}; it has {', '.join(available)}. Install onnxruntime-gpu in place of "
            "onnxruntime, or choose the provider cpu"
        )
    session.disable_fallback()
    return session
