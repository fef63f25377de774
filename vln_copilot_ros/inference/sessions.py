"""ONNX Runtime sessions that run where they were asked to, or not at all."""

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
_SMALL_BYTES = 2**22  # Such a model is done sooner than a second thread wakes.
CUDA_OPTIONS = {"arena_extend_strategy": "kSameAsRequested"}  # Else it doubles as it grows.


def providers_to_try(provider: Provider) -> list[Provider]:
    """The best first. One that is named is the only one, and must be there."""
    require("onnxruntime", "running an ONNX model")
    import onnxruntime

    available = onnxruntime.get_available_providers()
    if provider == "auto":
        return [name for name, theirs in _PROVIDERS.items() if theirs in available]
    if _PROVIDERS[provider] not in available:
        raise _absent(provider, f"it has {', '.join(available)}")
    return [provider]


def on_first_provider(provider: Provider, start: Callable[[Provider], T]) -> T:
    """`start` raises if a provider will not do. Under auto the next is then tried."""
    *better, last = providers_to_try(provider)
    for candidate in better:
        try:
            return start(candidate)
        except PolicyError as error:
            logging.getLogger(__name__).warning("not using %s: %s", candidate, error)
    return start(last)


def open_model(path: Path, provider: Provider, engine: Engine | None = None) -> Any:
    """An InferenceSession. `provider` is not auto, and tensorrt needs the `engine`."""
    providers_to_try(provider)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Several sessions and nodes take turns on a few cores, so an idle thread must sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else _cores()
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
        raise _absent(provider, "its libraries or the GPU were not found")
    session.disable_fallback()
    return session


def _cores() -> int:
    """Left to itself, the runtime counts the host's, even in a container."""
    return min(len(os.sched_getaffinity(0)), 8) if hasattr(os, "sched_getaffinity") else 0


def _absent(provider: Provider, reason: str) -> PolicyError:
    return PolicyError(
        f"the provider {provider} was asked for, but this ONNX Runtime cannot use "
        f"{_PROVIDERS[provider]}; {reason}. Install onnxruntime-gpu in place of onnxruntime "
        "(docs/jetson.md), or choose the provider cpu"
    )
