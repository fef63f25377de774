"""The regions of a view that get an embedding each: the whole view, and then a grid over it."""

import numpy as np

from vln_copilot_ros.core.records import Array

MODEL = "google/siglip2-base-patch16-224"
COLUMNS = 4
ROWS = 3
REGIONS = 1 + COLUMNS * ROWS

_SUFFIX = f" {COLUMNS}x{ROWS}"


def cell_centres(columns: int, rows: int) -> Array:
    """The middle of each cell of a grid, row by row, as fractions of the width and the height."""
    return np.array(
        [((x + 0.5) / columns, (y + 0.5) / rows) for y in range(rows) for x in range(columns)]
    )


CELL_CENTRES = cell_centres(COLUMNS, ROWS)


def encoder_name(model: str) -> str:
    """The tag of a model's `ViewEmbeddings`."""
    return model + _SUFFIX


def model_of(encoder: str) -> str:
    """The model that a tag names. Empty if its regions are not these."""
    return encoder.removesuffix(_SUFFIX) if encoder.endswith(_SUFFIX) else ""


def patch_masks(columns: int, rows: int) -> Array:
    """(regions, patches) whether the middle of each of an image's patches lies in each region."""
    middles = cell_centres(columns, rows)
    half_cell = np.array([0.5 / COLUMNS, 0.5 / ROWS]) + 1e-6
    inside = (np.abs(middles - CELL_CENTRES[:, None]) <= half_cell).all(axis=2)
    return np.vstack([np.ones(len(middles), bool), inside])


def to_int8(vectors: Array) -> Array:
    """Scale each vector to fill int8. Its direction is all that is kept."""
    return np.asarray((127 * vectors / np.abs(vectors).max(-1, keepdims=True)).round(), np.int8)


def to_unit(vectors: Array) -> Array:
    """Scale each vector to a length of 1, in float32. A vector of zeros stays so."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-9)[..., None])
