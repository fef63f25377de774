"""The stated size limits, and the checks of records that come from outside."""

import math

import numpy as np

from vln_copilot_ros.core.errors import InputError, InstructionError
from vln_copilot_ros.core.records import (
    DEPTH_GRID,
    Features,
    Observation,
    ViewEmbeddings,
    ViewGeometry,
)
from vln_copilot_ros.core.user_input import check_text

MAX_INSTRUCTION_CHARS = 4000
MAX_CAPTION_CHARS = 1000
MAX_NAME_CHARS = 100
MAX_THUMBNAIL_BYTES = 2**16
MAX_RULES = 100
MAX_MOVE_M = 5.0  # The longest straight drive that words alone can ask for.
MAX_IMAGE_PIXELS = 2**26
MAX_VIEWS = 72
MAX_CLOSE_VIEWS = 8  # Of the views of one place, those that were added later.
MAX_WAYPOINTS = 64
MAX_BOXES = 200
MAX_FEATURE_WIDTH = 8192
MAX_EMBEDDING_BYTES = 2**21  # Of all the views of one observation.
MAX_LEARNT_BYTES = 64 * 2**20  # Of what one reranker stores in a map.
MAX_PLACES = 5000
MAX_STEPS = 99  # DUET embeds the step number in a table of 100 rows.
SEARCH_BUDGET_S = 900.0  # By default, a search makes do with what it has seen by then.
MAX_FILE_BYTES = 512 * 2**20


def check_instruction(instruction: str) -> None:
    """Raises InstructionError if the instruction is empty, too long or not valid Unicode."""
    if len(instruction) > MAX_INSTRUCTION_CHARS:
        raise InstructionError(
            f"the instruction has {len(instruction):,} characters; "
            f"the limit is {MAX_INSTRUCTION_CHARS:,}"
        )
    if not instruction.strip():
        raise InstructionError("the instruction is empty")
    check_text(instruction, "the instruction", InstructionError)


def check_observation(observation: Observation) -> None:
    """Raises InputError for an observation that a map could store but no policy could read."""
    fault = _find_size_fault(observation) or _find_content_fault(observation)
    if not fault and observation.features is not None:
        fault = _find_features_fault(observation, observation.features)
    if not fault and observation.embeddings is not None:
        fault = _find_embeddings_fault(len(observation.views), observation.embeddings)
    for view in observation.views:
        if not fault and view.geometry is not None:
            fault = _find_geometry_fault(view.geometry)
    if fault:
        raise InputError(f"the observation at {observation.place[:64]!r} has {fault}")
    captions = [seen.caption for seen in observation.views + observation.boxes]
    check_text(" ".join([observation.place, observation.caption, *captions]), "an observation")


def _find_size_fault(observation: Observation) -> str | None:
    captions = [seen.caption for seen in observation.views + observation.boxes]
    longest = max(map(len, [observation.caption, *captions]))
    largest = max((len(view.thumbnail) for view in observation.views), default=0)
    for name, count, minimum, maximum in (
        ("views", len(observation.views), 1, MAX_VIEWS),
        ("waypoints", len(observation.waypoints), 0, MAX_WAYPOINTS),
        ("boxes", len(observation.boxes), 0, MAX_BOXES),
        ("characters in a caption", longest, 0, MAX_CAPTION_CHARS),
        ("bytes in a thumbnail", largest, 0, MAX_THUMBNAIL_BYTES),
        ("ranges", len(observation.ranges), 360 if observation.ranges else 0, 360),
    ):
        if not minimum <= count <= maximum:
            return f"{count} {name}; {minimum} to {maximum} are allowed"
    return None


def _find_content_fault(observation: Observation) -> str | None:
    places = [observation.place, *(waypoint.place for waypoint in observation.waypoints)]
    if not all(places) or len(set(places)) < len(places):
        return "a place whose id is empty or repeated"
    if not all(0 <= waypoint.view < len(observation.views) for waypoint in observation.waypoints):
        return "a waypoint in a view that does not exist"
    numbers = [observation.yaw, observation.elevation, *observation.position]
    numbers += [observation.taken_at, *observation.ranges]
    numbers += [x for waypoint in observation.waypoints for x in waypoint.position]
    numbers += [view.yaw + view.elevation + view.taken_at for view in observation.views]
    numbers += [box.yaw + box.elevation + box.width + box.height for box in observation.boxes]
    return None if math.isfinite(sum(numbers)) else "a position or an angle that is not finite"


def _find_geometry_fault(geometry: ViewGeometry) -> str | None:
    cells = math.prod(DEPTH_GRID)
    if len(geometry.depths) not in (0, cells):
        return f"a view with {len(geometry.depths)} depths; none or {cells} are needed"
    numbers = *geometry.offset, geometry.width_rad, geometry.height_rad, *geometry.depths
    return None if math.isfinite(sum(numbers)) else "a view whose geometry is not finite"


def _find_embeddings_fault(views: int, embeddings: ViewEmbeddings) -> str | None:
    vectors = embeddings.vectors
    if not 0 < len(embeddings.encoder) <= MAX_CAPTION_CHARS:
        return f"embeddings whose encoder needs a name of 1 to {MAX_CAPTION_CHARS:,} characters"
    if vectors.dtype != np.int8 or vectors.ndim != 3 or len(vectors) != views:
        return (
            f"{vectors.dtype} embeddings of shape {vectors.shape}; "
            f"int8 of shape ({views}, regions, width) is needed"
        )
    if not 0 < vectors.size <= MAX_EMBEDDING_BYTES:
        return f"{vectors.size:,} bytes of embeddings; 1 to {MAX_EMBEDDING_BYTES:,} are allowed"
    return None


def _find_features_fault(observation: Observation, features: Features) -> str | None:
    for name, values, rows in (
        ("view", features.views, len(observation.views)),
        ("box", features.boxes, len(observation.boxes)),
    ):
        if len(values) != rows or values.shape[1] > MAX_FEATURE_WIDTH:
            return (
                f"{name} features of shape {values.shape}; "
                f"{rows} rows of at most {MAX_FEATURE_WIDTH} columns are needed"
            )
        if not np.isfinite(values).all():
            return f"{name} features that are not finite"
    return None
