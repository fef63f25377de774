"""Configures ONNX Runtime's TensorRT provider, and its cache of built engines."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vln_copilot_ros.core.files import cache_folder, make_folder

# What tells one GPU and its software from another, on a Jetson and on a PC.
_IDENTITY = (
    "proc/device-tree/model",
    "etc/nv_tegra_release",
    "proc/driver/nvidia/version",
    "proc/driver/nvidia/gpus/*/information",
)
_LIBRARIES = "usr/lib/*/libnvinfer.so.*"
_WORKSPACE_BYTES = 2**30  # By default a build may take all memory, which a Jetson's CPU shares.


@dataclass(frozen=True)
class Engine:
    """What TensorRT needs to build and cache the engine of one model.

    Attributes:
        digest: A text that identifies the model's weights.
        shapes: Each input's minimum, typical and maximum shape. Without them, every new shape would
            rebuild the engine in the middle of a step.
        fp16: Whether to compute in half precision. Layer norms stay in fp32.
    """

    digest: str
    shapes: Mapping[str, Sequence[Sequence[int]]]
    fp16: bool

    def options(self, runtime_version: str) -> dict[str, object]:
        """Returns the provider's options, and creates a cache folder for this engine and GPU."""
        key = hashlib.sha256(ascii((self, runtime_version, device_identity())).encode()).hexdigest()
        make_folder(folder := cache_folder() / "engines" / key[:16])
        profiles = {
            f"trt_profile_{bound}_shapes": ",".join(
                f"{name}:{'x'.join(map(str, shapes[i]))}" for name, shapes in self.shapes.items()
            )
            for i, bound in enumerate(("min", "opt", "max"))
        }
        return {
            "trt_fp16_enable": self.fp16,
            "trt_layer_norm_fp32_fallback": self.fp16,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(folder),
            "trt_timing_cache_enable": True,
            "trt_max_workspace_size": _WORKSPACE_BYTES,
            **profiles,
        }


def device_identity() -> list[object]:
    """Returns what tells this GPU and its drivers from others, since an engine fits only one."""
    found: list[object] = [
        os.environ.get("CUDA_VISIBLE_DEVICES"),
        *sorted(Path("/").glob(_LIBRARIES)),
    ]
    for pattern in _IDENTITY:
        with suppress(OSError):
            found += [path.read_bytes() for path in sorted(Path("/").glob(pattern))]
    return found
