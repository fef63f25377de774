"""Adding close views to a place's observation."""

from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.limits import MAX_CLOSE_VIEWS, MAX_VIEWS, check_observation
from vln_copilot_ros.core.records import (
    Features,
    Observation,
    View,
    ViewEmbeddings,
    ViewGeometry,
    Waypoint,
)
from vln_copilot_ros.perception._close_views import add_close_view


def numbered(numbers, x=0.0, encoder="one"):
    """An observation whose views each have their number as caption, embedding and features."""
    views = tuple(View(0, 0, str(n), geometry=ViewGeometry((x, 0, 0), 1, 1)) for n in numbers)
    rows = np.array(numbers)[:, None]
    return Observation(
        place="here",
        position=(0, 0, 0),
        yaw=x,
        elevation=0,
        views=views,
        waypoints=(Waypoint("there", (1, 0, 0), len(views) - 1),),
        features=Features(encoder, rows.astype(np.float32), np.zeros((0, 1), np.float32)),
        taken_at=1.0 + numbers[0],
        embeddings=ViewEmbeddings(encoder, rows[:, None].astype(np.int8)),
    )


def numbers_of(seen):
    check_observation(seen)
    numbers = [int(view.caption) for view in seen.views]
    assert seen.embeddings.vectors.ravel().tolist() == seen.features.views.ravel().tolist()
    assert seen.embeddings.vectors.ravel().tolist() == numbers
    return numbers


def test_a_place_keeps_its_panorama_and_its_latest_close_views():
    seen = numbered([0, 1])
    for number in range(2, 20):
        seen = add_close_view(seen, numbered([number], x=number))
    assert numbers_of(seen) == [0, 1, *range(20 - MAX_CLOSE_VIEWS, 20)]
    assert (seen.taken_at, seen.views[-1].taken_at, seen.yaw) == (1, 20, 19)


def test_a_close_view_replaces_one_from_the_same_spot_and_never_the_panoramas():
    seen = numbered([0])
    for number, x in ((1, 0.0), (2, 3.0), (3, 0.1)):
        seen = add_close_view(seen, numbered([number], x))
    assert numbers_of(seen) == [0, 2, 3]


def test_a_full_observation_stays_within_the_limit():
    seen = add_close_view(numbered(range(MAX_VIEWS)), numbered([100]))
    assert numbers_of(add_close_view(seen, numbered([101], 5)))[-2:] == [MAX_VIEWS - 2, 101]


def test_embeddings_of_two_encoders_are_not_mixed():
    seen = add_close_view(numbered([1]), numbered([2], encoder="another"))
    assert seen.embeddings == ViewEmbeddings("one", np.array([[[1]], [[0]]], np.int8))
    assert add_close_view(replace(seen, embeddings=None), numbered([3])).embeddings is None
