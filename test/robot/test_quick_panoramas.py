"""Panoramas that are taken without halting, and only of what the map has not seen."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from turntable import ANGLES, MAP_FROM_ODOM, Spinner

import box_room
from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.records import Observation, View, ViewGeometry
from vln_copilot_ros.robot._spin import Spin, plan_spins
from vln_copilot_ros.robot._unseen import has_gap
from vln_copilot_ros.robot.behaviours import DriveState
from vln_copilot_ros.robot.transforms import Pose


def seen_from(x, y, headings):
    """A stored observation in the box room, with views at some of the map's 12 headings."""
    geometry = ViewGeometry((0, 0, 0.3), 1.1, 0.8)
    views = tuple(View(math.radians(30 * heading), 0, "", b"", geometry) for heading in headings)
    ranges = tuple(box_room.laser_ranges(Pose(x, y, 0), ANGLES))
    return Observation("earlier", (x, y, 0), 0, 0, views, (), ranges=ranges)


def headings_of(shots):
    return sorted({round(shot.yaw / math.tau * 12) % 12 for shot in shots})


@pytest.mark.parametrize(("camera", "rings"), [("fixed", 1), ("tilting", 3)])
def test_late_frames_of_a_spin_land_on_their_map_bearings_with_their_depths(camera, rings):
    robot = Spinner(-0.4, camera, depth_topic="depth")
    shots = robot.shots()
    assert (len(shots), headings_of(shots), robot.halts) == (12 * rings, [*range(12)], 0)
    assert robot.now() < 7.5 * rings
    for bearing in box_room.stripe_bearings(shots):
        assert bearing == pytest.approx(box_room.STRIPE_RAD, abs=0.015)
    assert min(np.mean(np.array(shot.geometry.depths) > 0) for shot in shots[:12]) > 0.6


def test_it_never_halts_and_each_picture_is_of_a_slow_moment():
    robot = Spinner(-0.4, spin_rad_s=0.25)
    robot.frame_steps = 2
    shots = robot.shots()
    yaws, rates = np.transpose(robot.rates)
    assert (rates.min(), rates.max()) == pytest.approx((0.25, 1.5))
    for shot in shots[1:-1]:
        assert rates[np.cos(yaws - shot.yaw).argmax()] == pytest.approx(0.25)


def test_it_halts_where_a_slow_camera_took_no_frame():
    robot = Spinner(-0.4)
    robot.frame_steps = 9
    assert headings_of(robot.shots()) == [*range(12)]
    assert 0 < robot.halts < 11


@pytest.mark.parametrize(
    ("panorama", "needs_all_views", "halts"),
    [("auto", True, 11), ("full", False, 11), ("quick", True, 0)],
)
def test_a_policy_of_image_features_gets_the_full_panorama(panorama, needs_all_views, halts):
    robot = Spinner(0, panorama=panorama)
    robot.needs_all_views = needs_all_views
    assert (len(robot.shots()), robot.halts) == (12, halts)


def test_it_turns_only_to_what_no_near_view_shows():
    robot = Spinner(-0.4)
    shots = robot.capture().shots("map", [seen_from(-0.6, 0, range(3, 10))])
    assert set(headings_of(shots)) >= {11, 0, 1}
    assert not set(headings_of(shots)) & {4, 5, 6, 7, 8}
    assert robot.spun_rad < 4


def test_a_view_from_afar_does_not_count_and_nothing_unseen_needs_no_turn():
    far = Spinner(-0.4).capture().shots("map", [seen_from(5.5, 0, range(12))])
    assert set(headings_of(far)) >= {4, 5, 6, 7, 8}
    robot = Spinner(-0.4)
    assert len(robot.capture().shots("map", [seen_from(0.2, 0, range(12))])) == 1
    assert robot.spun_rad == 0


def test_where_the_few_new_views_are_bad_it_looks_all_round_before_it_blames_the_camera():
    robot = Spinner(-0.4)
    glare = box_room.FAULTS["overexposed"]
    robot.spoil = lambda pixels, yaw: glare(pixels) if math.cos(yaw) > 0.7 else pixels
    shots = robot.capture().shots("map", [seen_from(0.2, 0, range(12))])
    assert headings_of(shots) == [*range(2, 11)]


def test_without_a_laser_it_spins_all_round_and_measures_every_bearing():
    robot = Spinner(0, depth_topic="depth", laser_topic="none")
    capture = robot.capture()
    assert len(capture.shots("map", [seen_from(0, 0, range(12))])) == 12
    x, y = capture.hits.T
    assert len(set(np.degrees(np.arctan2(y, x)) // 5)) == 72


def test_the_floor_that_was_seen_on_the_way_need_not_be_turned_to():
    robot = Spinner(0, depth_topic="depth")
    behind = MAP_FROM_ODOM.inverse().apply(np.array([0, -1.2]))

    def is_seen():
        floor = robot.capture().floor.floor(0)
        return floor.seen[floor.cell(behind)]

    assert not is_seen()
    robot.spin(math.tau, 1.0, lambda: None)
    assert is_seen()


def test_a_gap_is_one_that_no_neighbour_covers():
    half = seen_from(0, 0, range(-3, 4))
    assert has_gap(half, [])
    assert not has_gap(half, [seen_from(-0.4, 0, range(3, 10))])
    assert has_gap(half, [replace(seen_from(-0.4, 0, range(3, 10)), ranges=())])


def test_no_other_pair_of_turns_passes_the_wanted_headings_sooner():
    def passes(ends):
        legs = (range(min(leg), max(leg) + 1) for leg in pairwise([0, *ends]))
        return {0} | {heading % 12 for leg in legs for heading in leg}

    def length(ends):
        return sum(abs(b - a) for a, b in pairwise([0, *ends]))

    others = [(passes(ends), length(ends)) for ends in product(range(-11, 12), repeat=2)]
    for wanted in np.random.default_rng(0).random((100, 12)) < 0.25:
        headings = set(np.flatnonzero(wanted).tolist())
        ends = plan_spins(headings)
        assert headings <= passes(ends)
        assert length(ends) == min(turned for passed, turned in others if headings <= passed)


@pytest.mark.parametrize(("angle", "rate"), [(math.nan, 1), (99, 1), (1, 0), (1, math.nan)])
def test_a_senseless_spin_is_refused(angle, rate):
    with pytest.raises(WorldError, match="a spin is at most two turns"):
        Spin(angle, rate).steer(DriveState(0, Pose(0, 0, 0), None, None))
