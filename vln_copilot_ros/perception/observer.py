"""Turns a panorama into an observation: captions, embeddings, thumbnails and features."""

import time
from collections.abc import Callable
from ctypes.util import find_library
from importlib import import_module

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Array, Features, Observation, View
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.perception._close_views import add_close_view
from vln_copilot_ros.perception._image_text.image_embedder import ImageEmbedder
from vln_copilot_ros.perception.captioners.base import Captioner
from vln_copilot_ros.perception.captioners.siglip import MODEL, Siglip
from vln_copilot_ros.perception.images import jpeg, shrink
from vln_copilot_ros.perception.objects import find_objects
from vln_copilot_ros.perception.panorama import Panorama, shot_towards

_THUMBNAIL_PX = 160  # The width.
_THUMBNAIL_QUALITY = 70  # JPEG's, out of 100.


def choose_captioner(settings: CaptionSettings) -> str:
    """Returns the captioner's name, with "auto" resolved to "blip" on a GPU and else "siglip".

    PyTorch is imported only if there may be a GPU for it.
    """
    if settings.captioner != "auto":
        return settings.captioner
    if settings.provider == "cpu" or not find_library("cuda"):
        return "siglip"
    from vln_copilot_ros.inference.torch_models import torch_device

    return "blip" if torch_device(settings.provider) == "cuda" else "siglip"


def load_captioner(settings: CaptionSettings) -> Captioner:
    """Loads the captioner that the settings name, and downloads its model the first time."""
    name = choose_captioner(settings)
    module = import_module(f"{__package__}.captioners.{name}")
    make: Callable[[str, str], Captioner] = getattr(module, name.capitalize())
    return make(settings.caption_model, settings.provider)


def _load_embedder(
    settings: CaptionSettings, captioner: Captioner, is_ready_made: bool
) -> ImageEmbedder | None:
    model = settings.embedding_model
    if isinstance(captioner, Siglip) and model in ("auto", captioner.name):
        return captioner.embedder
    if model.lower() == "off" or (model == "auto" and is_ready_made):
        return None
    return ImageEmbedder(MODEL if model == "auto" else model, settings.provider)


class Observer:
    """Captions and embeds panoramas, and runs the image encoder too if `feature_model` is set."""

    _embedder: ImageEmbedder | None = None

    def __init__(self, settings: CaptionSettings, captioner: Captioner | None = None) -> None:
        """A ready-made `captioner` takes the place of the one that the settings name.

        It then has embeddings beside it only if the settings name an `embedding_model`.
        """
        self.captioner = load_captioner(settings) if captioner is None else captioner
        self._embedder = _load_embedder(settings, self.captioner, captioner is not None)
        self._encoder = None
        if settings.feature_model:
            from vln_copilot_ros.perception.image_encoder import ImageEncoder

            self._encoder = ImageEncoder(settings.feature_model, settings.provider)

    def preview(self, pixels: Array) -> None:
        """Processes one RGB image of a panorama that is still being taken.

        The models remember the result, so `observe` has less to do once the robot has turned.
        """
        self.captioner.caption([pixels])
        if self._embedder:
            self._embedder.embed([pixels])
        if self._encoder:
            self._encoder.encode([pixels])

    def observe(self, panorama: Panorama) -> Observation:
        """Returns the observation of a panorama, stamped with the present wall time.

        Raises:
            InputError: The panorama has no images.
        """
        if not panorama.shots:
            raise InputError("a panorama has no pictures")
        images = [shot.pixels for shot in panorama.shots]
        captions = self.captioner.caption(images)
        if len(captions.views) != len(images):
            raise InputError(
                f"the captioner gave {len(captions.views)} captions for {len(images)} images"
            )
        views = tuple(
            View(
                yaw=shot.yaw,
                elevation=shot.elevation,
                caption=caption,
                thumbnail=jpeg(shrink(shot.pixels, _THUMBNAIL_PX), _THUMBNAIL_QUALITY),
                geometry=shot.geometry,
            )
            for shot, caption in zip(panorama.shots, captions.views, strict=True)
        )
        boxes = find_objects(views)
        features = None
        if self._encoder is not None:
            rows = self._encoder.encode(images)
            box_rows = rows[[shot_towards(panorama.shots, box.yaw) for box in boxes]]
            features = Features(self._encoder.name, rows, box_rows)
        seen = Observation(
            place=panorama.place,
            position=panorama.position,
            yaw=panorama.yaw,
            elevation=0.0,
            views=views,
            waypoints=panorama.waypoints,
            boxes=boxes,
            features=features,
            caption=captions.place,
            ranges=panorama.ranges,
            taken_at=time.time(),
            embeddings=self._embedder.embed(images) if self._embedder else None,
            warning=panorama.warning,
            in_reach=panorama.in_reach,
        )
        return add_close_view(panorama.earlier, seen) if panorama.earlier else seen
