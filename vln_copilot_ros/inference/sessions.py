"""Opens ONNX Runtime sessions, and refuses to run one on another provider than was asked for."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.tensorrt import Engine

T = TypeVar("T")
_PROVIDERS: dict[Provider, str] = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_SMALL_BYTES = 2**22  # A smaller model finishes before a second thread would wake.
# By default the memory arena doubles each time that it grows.
CUDA_OPTIONS = {"arena_extend_strategy": "kSameAsRequested"}


def providers_to_try(provider: Provider) -> list[Provider]:
    """Returns the available providers, fastest first, for "auto", and else the one that is named.

    Raises:
        PolicyError: This build of ONNX Runtime lacks the named provider.
    """
    require("onnxruntime", "running an ONNX model")
    import onnxruntime

    available = onnxruntime.get_available_providers()
    if provider == "auto":
        return [name for name, runtime_name in _PROVIDERS.items() if runtime_name in available]
    if _PROVIDERS[provider] not in available:
        raise _make_unavailable_error(provider, f"it has {', '.join(available)}")
    return [provider]


def on_first_provider(provider: Provider, start: Callable[[Provider], T]) -> T:
    """Calls `start` with each of `providers_to_try(provider)`, and returns its first result.

    `start` raises PolicyError if it cannot use a provider. That is logged and the next is tried,
    except for the last provider, whose error is raised.
    """
    *better, last = providers_to_try(provider)
    for candidate in better:
        try:
            return start(candidate)
        except PolicyError as error:
            logging.getLogger(__name__).warning("not using %s: %s", candidate, error)
    return start(last)


def open_model(path: Path, provider: Provider, engine: Engine | None = None) -> Any:
    """Opens an ONNX model, and returns its `onnxruntime.InferenceSession`.

    Args:
        path: The model's file.
        provider: Where it runs: "cpu", "cuda" or "tensorrt", and not "auto".
        engine: How to build the TensorRT engine. Only "tensorrt" needs it.

    Raises:
        PolicyError: The model cannot be loaded, or would run on another provider.
    """
    providers_to_try(provider)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Several sessions and nodes take turns on a few cores, so an idle thread must sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = (
        int(threads) if threads.isdecimal() and len(threads) < 5 else _count_cores()
    )
    if path.is_file() and path.stat().st_size < _SMALL_BYTES:
        options.intra_op_num_threads = 1
    chain: list[object] = [_PROVIDERS["cpu"]]
    if provider != "cpu":
        chain.insert(0, (_PROVIDERS["cuda"], CUDA_OPTIONS))
    if provider == "tensorrt" and engine:
        logging.getLogger(__name__).info("TensorRT: %s, which takes minutes the first time", path)
        chain.insert(0, (_PROVIDERS["tensorrt"], engine.options(onnxruntime.__version__)))
    try:
        session = onnxruntime.InferenceSession(str(path), options, chain)
    except Exception as error:  # The runtime's exceptions share no base class.
        raise PolicyError(f"ONNX Runtime cannot load {path}: {error}") from error
    if session.get_providers()[0] != _PROVIDERS[provider]:  # It falls back with a mere warning.
        raise _make_unavailable_error(provider, "its libraries or the GPU were not found")
    session.disable_fallback()
    return session


def _count_cores() -> int:
    """Counts this process's cores, up to 8. The runtime counts the host's, even in a container."""
    return min(len(os.sched_getaffinity(0)), 8) if hasattr(os, "sched_getaffinity") else 0


def _make_unavailable_error(provider: Provider, reason: str) -> PolicyError:
    return PolicyError(
        f"the provider {provider} was asked for, but this ONNX Runtime cannot use "
        f"{_PROVIDERS[provider]}; {reason}. Install onnxruntime-gpu in place of onnxruntime "
        "(docs/guides/jetson.md), or choose the provider cpu"
    )
