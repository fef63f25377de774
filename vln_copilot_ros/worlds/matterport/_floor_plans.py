"""Makes Nav2 maps from the slices of Matterport3D's meshes that gibson-env-utilities publishes."""

from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel

from vln_copilot_ros.core.files import read_yaml, replacing

_WALL_BELOW = 128


class _Pixel(BaseModel):
    x: float
    y: float


class _SliceFrame(BaseModel):
    """The graph's point x, y lies at the pixel (origin.x + x / scale, origin.y - y / scale)."""

    origin: _Pixel
    scale: float


def convert_slice(image: Path, frame: Path, floor_height: float, plan: Path) -> None:
    """Writes the map `plan`, a YAML file, and its PNG image. A file that exists is kept."""
    where = read_yaml(frame, _SliceFrame)
    with Image.open(image) as source:
        is_free = np.asarray(source.convert("L")) >= _WALL_BELOW
    if not (png := plan.with_suffix(".png")).exists():
        with replacing(png) as draft:
            Image.fromarray(is_free.astype(np.uint8) * 255).save(draft, "PNG")
    corner = -0.5 - where.origin.x, where.origin.y + 0.5 - len(is_free)
    description = {
        "image": png.name,
        "resolution": where.scale,
        "origin": [*(round(pixels * where.scale, 4) for pixels in corner), 0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.25,
        "floor_height": floor_height,
    }
    if not plan.exists():
        with replacing(plan) as draft:
            draft.write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))
