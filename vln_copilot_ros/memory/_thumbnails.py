"""Gives a saved map's places image embeddings, made from their thumbnails."""

from collections import Counter

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.core.settings import Provider
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.perception._image_text.image_embedder import ImageEmbedder
from vln_copilot_ros.perception._image_text.regions import encoder_name
from vln_copilot_ros.perception.images import decompress_colour


def embed_thumbnails(store: MapStore, model: str, provider: Provider) -> Counter[str]:
    """Embed the latest panorama of each place, unless it has this model's embeddings already.

    Each place is committed by itself, so an interrupted run can be repeated.

    Returns:
        How many places were "embedded", "embedded already" and "without readable thumbnails".
    """
    latest = {seen.place: number for number, seen in store.current_observations(embeddings=False)}
    counts = Counter[str]()
    embedder = None
    for number in progress(latest.values(), "embedding", unit="place"):
        (seen,) = store.observations(number, number + 1)
        if seen.embeddings and seen.embeddings.encoder == encoder_name(model):
            counts["embedded already"] += 1
        elif images := _read_thumbnails(seen):
            embedder = embedder or ImageEmbedder(model, provider)
            store.set_embeddings(seen.place, embedder.embed(images))
            counts["embedded"] += 1
        else:
            counts["without readable thumbnails"] += 1
    return counts


def _read_thumbnails(seen: Observation) -> list[Array]:
    """The image of each view, or none if any is missing or damaged."""
    try:
        return [decompress_colour(view.thumbnail) for view in seen.views]
    except InputError:
        return []
