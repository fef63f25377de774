"""Adds a close view of an object to the observation of the place from which it was seen."""

import math
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.limits import MAX_CLOSE_VIEWS, MAX_VIEWS
from vln_copilot_ros.core.records import Array, Observation, View

# A close view replaces any that was taken within this distance and this angle of it.
_SAME_M = 0.4
_SAME_RAD = 0.25


def add_close_view(earlier: Observation, close: Observation) -> Observation:
    """Returns `earlier` with the one view of `close` last, and with the yaw and warning of `close`.

    A place keeps its `MAX_CLOSE_VIEWS` latest. Where `close` has no embedding or features that can
    be compared with those of `earlier`, the new view's are zero.
    """
    view = replace(close.views[0], taken_at=close.taken_at)
    panorama = [n for n, old in enumerate(earlier.views) if not old.taken_at][: MAX_VIEWS - 1]
    others = [n for n, old in enumerate(earlier.views) if old.taken_at and not _is_alike(old, view)]
    room = min(MAX_CLOSE_VIEWS, MAX_VIEWS - len(panorama)) - 1
    kept = panorama + others[max(len(others) - room, 0) :]

    if embeddings := earlier.embeddings:
        embedded = close.embeddings
        new = embedded.vectors if embedded and embedded.encoder == embeddings.encoder else None
        embeddings = replace(embeddings, vectors=_append(embeddings.vectors[kept], new))
    if features := earlier.features:
        encoded = close.features
        new = encoded.views if encoded and encoded.encoder == features.encoder else None
        features = replace(features, views=_append(features.views[kept], new))
    return replace(
        earlier,
        yaw=close.yaw,
        views=(*(earlier.views[n] for n in kept), view),
        waypoints=tuple(replace(w, view=min(w.view, len(panorama) - 1)) for w in earlier.waypoints),
        embeddings=embeddings,
        features=features,
        warning=close.warning,
    )


def ends_in_close_view(seen: Observation, place: str) -> bool:
    """Returns whether an observation could be the answer to `look_again` at a place."""
    return seen.place == place and bool(seen.views and seen.views[-1].taken_at)


def _is_alike(a: View, b: View) -> bool:
    if not (a.geometry and b.geometry):
        return False
    apart_m = math.dist(a.geometry.offset, b.geometry.offset)
    return apart_m < _SAME_M and abs(wrap(a.yaw - b.yaw)) < _SAME_RAD


def _append(rows: Array, new: Array | None) -> Array:
    shape = (1, *rows.shape[1:])
    fitting = new if new is not None and new.shape == shape else np.zeros(shape, rows.dtype)
    return np.concatenate([rows, fitting])
