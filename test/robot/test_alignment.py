"""What a scan says of the localiser's frame, and how the places then move."""

import math

import numpy as np
import pytest
from drawn_floor import CUPBOARDS, RING, SAME, draw
from turntable import MAP_FROM_ODOM, Spinner

import box_room
from support import observation
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Observation, Waypoint
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.places import PlaceIndex, PlaceList
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.perception.ranging.scan_matching import RangeProfile
from vln_copilot_ros.robot._alignment.outline import Outline
from vln_copilot_ros.robot._alignment.tracker import FrameTracker
from vln_copilot_ros.robot._localisation import Localisation
from vln_copilot_ros.robot.transforms import Pose

FLAT = draw()
# Once round the ring, through each doorway.
ROUND = [(1.2, 2.2), (2.8, 1.2), (4.1, 1.1), (5.5, 1.6), (5.7, 3.4), (5.9, 4.7), (5.2, 5.7)]
ROUND += [(3.3, 5.7), (1.6, 5.6), (1.0, 4.3)]
TWINS = draw([(0, 0, 3.2, 4), (5, 0, 8.2, 4)], [(0, 0, 1, 1.5), (5, 0, 6, 1.5)])
CORRIDOR = draw([(0, 0, 40, 1.6)], [])


def see(walls, spot, frame=SAME):
    yaws = np.radians(np.arange(360))
    ranges = walls.cast(*spot, yaws, 12) + np.random.default_rng(0).normal(0, 0.01, len(yaws))
    offsets = np.stack([np.cos(yaws), np.sin(yaws)], axis=1) * ranges.clip(max=99)[:, None]
    hits = spot + offsets[np.isfinite(ranges)]
    return RangeProfile.of(frame.apply(np.array(spot)), frame.apply(hits))


def track(walls=FLAT, spots=ROUND, frames=None):
    """A tracker of a map in which each place is joined to the one before."""
    observations = []
    for number, spot in enumerate(spots):
        profile = see(walls, spot, frames[number] if frames else SAME)
        before = tuple(Waypoint(seen.place, seen.position, 0) for seen in observations[-1:])
        position, ranges = (*profile.centre, 0), tuple(profile.ranges)
        observations.append(Observation(str(number), position, 0, 0, (), before, ranges=ranges))
    index = PlaceIndex("map", 0)
    index.extend(observations)
    tracker = FrameTracker(observations.__getitem__)
    tracker.update(PlaceList("map", True, index.places({})))
    return tracker


def judge(tracker, walls, spot, frame=SAME):
    return tracker.judge(Outline(see(walls, spot, frame)), Pose(*spot, 0), frame)


@pytest.mark.parametrize("frame", [Pose(0, 1, 0), Pose(0, 0, math.pi / 2), Pose(-30, 12, -2.2)])
def test_a_wrong_frame_is_found_to_a_few_centimetres(frame):
    verdict = judge(track(), FLAT, (2.0, 1.9), frame)
    assert verdict.finding == "moved"
    assert verdict.match.pose.xy == pytest.approx((2.0, 1.9), abs=0.04)
    assert wrap(verdict.match.pose.yaw + frame.yaw) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    "things",
    [
        [*CUPBOARDS[1:], (2.5, 2.9, 3.8, 3.4)],
        [*CUPBOARDS, *RING[4:]],
        [*CUPBOARDS, (2.4, 1.6, 2.7, 2.1)],
        [*CUPBOARDS, (0, 0, 4, 0.55)],
    ],
    ids=["moved furniture", "shut doors", "a person", "a wardrobe along a wall"],
)
def test_a_changed_home_is_neither_refused_nor_moved(things):
    assert judge(track(), draw(RING, things), (2.0, 1.9), Pose(0.1, 0, 0.02)).finding == "right"


def test_of_two_like_rooms_only_the_localiser_or_the_odometry_can_choose():
    spots, spot, shift = [(2, 2), (7, 2)], (1.8, 2.6), Pose(0, 1.2, 0)
    assert judge(track(TWINS, spots), TWINS, spot, shift).finding == "ambiguous"
    tracker = track(TWINS, spots)
    assert judge(tracker, TWINS, spot).finding == "right"
    verdict = judge(tracker, TWINS, spot, Pose(5, 0, 0))  # It jumps to the twin.
    assert verdict.finding == "moved"
    assert verdict.match.pose.xy == pytest.approx(spot, abs=0.05)


def test_a_shut_door_does_not_turn_a_room_into_its_doorless_twin():
    rooms = [(0, 0, 3.2, 4), (8, 0, 11.2, 4)]
    tracker = track(draw([*rooms, (3.2, 1, 5, 2)], []), [(2, 2), (10, 2)])
    assert judge(tracker, draw(rooms, []), (2, 1.6)).finding in ("right", "unproven")


def test_an_offset_along_a_hallway_is_found_from_its_ends():
    hallway = draw([(0, 0, 11, 1.3)], [])
    tracker = track(hallway, [(4, 0.6), (6, 0.7)])
    tracker.trust(Pose(-9, 0, 0), SAME)
    assert judge(tracker, hallway, (5, 0.6), Pose(0.45, 0, 0)).finding == "moved"


def test_a_room_like_a_mapped_one_but_a_little_larger_is_not_taken_for_it():
    other = draw([(0, 0, 3.5, 4.3)], [(0, 0, 1.2, 1.2)])
    assert judge(track(TWINS, [(2, 2)]), other, (2, 2.5), Pose(20, 0, 0)).finding == "unmapped"


def test_a_bare_corridor_proves_no_frame_however_far_the_robot_goes():
    tracker = track(CORRIDOR, [(x, 0.8) for x in range(14, 27, 2)])
    for x in (17, 20, 23):
        assert judge(tracker, CORRIDOR, (x, 0.7), Pose(1, 0, 0)).finding == "unproven"


def test_a_start_out_of_sight_of_the_map_is_refused_but_a_walk_there_is_not():
    shut = draw(RING[:4])
    tracker = track(shut, ROUND[:1])
    findings = [judge(tracker, shut, ROUND[number]).finding for number in (6, 0, 6)]
    assert findings == ["unmapped", "right", "right"]


def test_a_small_offset_moves_the_places_only_if_it_lasts():
    tracker = track()
    findings = [
        judge(tracker, FLAT, ROUND[number], Pose(offset_m, 0, 0)).finding
        for number, offset_m in enumerate([0.2, 0.2, 0.31, 0.1, 0.31, 0.31])
    ]
    assert findings == ["right"] * 5 + ["moved"]


def test_one_scan_that_was_stored_askew_does_not_drag_the_others():
    pivot = Pose(*ROUND[1], 0)
    askew = pivot.compose(Pose(0, 0, 0.12)).compose(pivot.inverse())
    tracker = track(frames=[SAME, askew, *[SAME] * 8])
    assert {judge(tracker, FLAT, spot).finding for spot in ROUND[:3]} == {"right"}


def test_a_depth_camera_is_turned_round_only_at_the_start_and_after_a_jump():
    def check():
        before = mount.spun_rad
        localisation.repeat_if_moved(
            lambda: localisation.check_frame(mount.capture(), memory.directory())
        )
        return mount.spun_rad > before

    mount = Spinner(0.3, laser_topic="none", depth_topic="depth")
    memory = LocalMemory(MapSettings(memory="retained"))
    memory.open("home")
    ranges = tuple(box_room.laser_ranges(SAME, np.radians(np.arange(360))).round(2))
    memory.store.add_observation(None, observation("a", ranges=ranges))
    localisation = Localisation(mount.settings, mount.sensors, mount, memory)
    localisation.choose_frame(saved=True)
    assert [check(), check()] == [True, False]
    jumped = Pose(0.7, 0.4, 0.2).compose(MAP_FROM_ODOM)
    mount.sensors.transforms.add(jumped.as_transform("map", "odom", mount.now()))
    assert [check(), check()] == [True, False]
    assert memory.directory().places[0].position == pytest.approx((0.7, 0.4, 0), abs=0.15)


@pytest.mark.parametrize("robot_at", [9, 6], ids=["where the loop closes", "far from there"])
def test_a_closure_moves_each_place_by_its_own_drift(robot_at):
    frames = [Pose(0.12 * n, -0.07 * n, 0.015 * n) for n in range(len(ROUND))]
    tracker = track(frames=frames)
    tracker.trust(Pose(*ROUND[robot_at], 0), frames[robot_at])
    moves = tracker.plan_moves(judge(tracker, FLAT, ROUND[robot_at]))
    for number, spot in enumerate(ROUND):
        position, turn_rad = moves[str(number)]
        assert math.dist(position[:2], spot) < 0.15
        assert turn_rad == pytest.approx(-frames[number].yaw, abs=0.03)


def test_a_scan_that_shows_nothing_is_no_evidence():
    blind = Outline(RangeProfile(np.array(ROUND[0]), np.zeros(360)))
    assert track().judge(blind, SAME, SAME).finding == "unmapped"


def test_an_alignment_with_a_look_alike_is_a_guess_until_another_spot_proves_it():
    """Two like rooms open on a vast hall. The first was mapped shut, so its twin fits better."""
    rooms = [*RING, (18, 0, 21.2, 4), (26, 0, 29.2, 4), (9, 4.2, 38, 11), (26.4, 4, 28.8, 4.2)]
    cupboards = [*CUPBOARDS, (18, 0, 19, 1.5), (26, 0, 27, 1.5)]
    tracker = track(draw(rooms, cupboards), [*ROUND, (20, 2), (28, 2)])
    now, spot = draw([*rooms, (18.4, 4, 20.8, 4.2)], cupboards), (19.8, 2.4)

    verdict = judge(tracker, now, spot, Pose(0, 20, 0))
    assert verdict.finding == "moved"
    assert verdict.rival.xy == pytest.approx(spot, abs=0.1)

    tracker.doubt()
    assert judge(tracker, now, spot, Pose(8, 0, 0)).finding == "unproven"
    assert judge(tracker, now, (2, 1.9), Pose(8, 0, 0)).finding == "moved"
    assert judge(tracker, now, (2, 1.9)).finding == "right"
