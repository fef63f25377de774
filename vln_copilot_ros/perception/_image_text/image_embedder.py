"""Embeds each view, and a grid of regions in it, with SigLIP's image tower in ONNX Runtime."""

import json
import logging
from collections.abc import Sequence

import cv2
import numpy as np

from vln_copilot_ros.core.files import make_folder
from vln_copilot_ros.core.records import Array, ViewEmbeddings
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.inference.sessions import on_first_provider, open_model
from vln_copilot_ros.inference.tensorrt import Engine
from vln_copilot_ros.perception._image_text.model_files import cache_of, file_of
from vln_copilot_ros.perception._image_text.regions import MODEL, encoder_name, to_int8
from vln_copilot_ros.perception.captioners.base import RecentViews

_BATCH_SIZE = 12
_log = logging.getLogger(__name__)


class ImageEmbedder:
    """Gives images their `ViewEmbeddings`. Its first run exports the model with PyTorch.

    Args:
        model: A SigLIP or SigLIP 2 model of a fixed resolution, by its name or folder.
        provider: Where it runs. On a CPU it runs in int8.

    Attributes:
        encoder: The tag of its embeddings.
        device: Where it runs, for logs and reports.
    """

    def __init__(self, model: str = MODEL, provider: Provider = "cpu") -> None:
        self.model = model
        self.encoder = encoder_name(model)
        on_first_provider(provider, self._open)

    def embed(self, images: Sequence[Array]) -> ViewEmbeddings:
        """Embed one or more RGB images. Those that were embedded lately cost nothing."""
        return ViewEmbeddings(self.encoder, np.array(self._recent(images)))

    def _open(self, provider: Provider) -> None:
        int8 = provider == "cpu"
        make_folder(folder := cache_of(self.model))
        if not (path := folder / ("int8.onnx" if int8 else "fp32.onnx")).exists():
            from vln_copilot_ros.perception._image_text.image_graph import export_tower

            _log.info("exporting %s to %s, once", self.model, path)
            export_tower(self.model, int8, path)
        config = json.loads(file_of(self.model, "config.json").read_bytes())
        side = self._side_px = config["vision_config"].get("image_size", 224)
        shapes = {"pixels": [(count, side, side, 3) for count in (1, 1, _BATCH_SIZE)]}
        self._session = open_model(path, provider, Engine(str(path), shapes, fp16=False))
        self.device = self._session.get_providers()[0] + (" int8" if int8 else "")
        # int8 uses one scale for a whole batch, so each image is run alone, to depend on no other.
        self._recent = RecentViews(self._run, 1 if int8 else _BATCH_SIZE)
        self._recent([np.zeros((side, side, 3), np.uint8)])

    def _run(self, images: Sequence[Array]) -> Array:
        size = (self._side_px, self._side_px)
        small = [cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) for pixels in images]
        return to_int8(self._session.run(None, {"pixels": np.array(small, np.float32)})[0])
