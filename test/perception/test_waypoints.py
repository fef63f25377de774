"""Waypoints on 131 laser scans of a real building, against its navigation graph."""

import math

import numpy as np
import pytest

from made_floors import make_walls
from support import read
from vln_copilot_ros.perception.ranging.occupancy_grid import SweepBuffer
from vln_copilot_ros.perception.ranging.sweeps import LaserScan, laser_sweep
from vln_copilot_ros.perception.ranging.waypoints import Reach, new_waypoints
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.matterport.folder import DataFolder

RADIUS_M = 0.178
ANGLES = np.radians(270 - np.arange(1440) / 4)


def waypoints(ranges, spacing_m):
    sweep = laser_sweep(LaserScan(0, "laser", ANGLES, ranges, 0.05, 30), np.eye(4))
    buffer = SweepBuffer(["laser"])
    buffer.add("laser", sweep, 0)
    reach = Reach.of(buffer.floor(0), np.zeros(2), RADIUS_M)
    return new_waypoints(reach, np.empty((0, 2)), spacing_m), sweep.hits


@pytest.mark.slow
@pytest.mark.parametrize(("spacing_m", "min_recall"), [(1.0, 75), (2.0, 65)])
def test_waypoints_find_the_graphs_neighbours(reference, mp3d, spacing_m, min_recall):
    building, found, useful = DataFolder(mp3d).building("1LXtFkjw3qL"), [], []
    scans = read(reference / "samples/laser_and_equirect/laser_scans.json")
    assert len(scans) == 131
    for scan in scans:
        place, ranges = scan["image_id"], np.array(scan["laser"], float)
        points, hits = waypoints(ranges, spacing_m)
        assert len(points) <= 8
        for x, y in points:
            beam = round((270 - math.degrees(math.atan2(y, x))) * 4) % 1440
            assert ranges[beam] < 0 or ranges[beam] > math.hypot(x, y)
            assert np.hypot(*(hits - (x, y)).T).min() > RADIUS_M
        joined = [building.positions[other] for other in building.graph[place]]
        offsets = np.reshape(joined, (-1, 3)) - building.positions[place]
        near = np.linalg.norm(offsets[:, None, :2] - points, axis=2) <= 1
        found += near.any(axis=1)[np.linalg.norm(offsets[:, :2], axis=1) <= 3].tolist()
        useful += near.any(axis=0).tolist()
    recall, precision = 100 * np.mean(found), 100 * np.mean(useful)
    print(f"recall {recall:.1f} of {len(found)}, precision {precision:.1f} of {len(useful)}")
    assert recall >= min_recall
    assert precision >= 60


def explore(rectangles, start):
    """The places that a robot which jumps from waypoint to waypoint ends up with."""
    walls, places, outlines = make_walls(rectangles), [np.array(start)], {}
    for number, place in enumerate(places):
        world_from_laser = Pose(*place, 0).matrix
        ranges = walls.cast(*place, ANGLES, 12)
        sweep = laser_sweep(LaserScan(0, "laser", ANGLES, ranges, 0.15, 12), world_from_laser)
        buffer = SweepBuffer(["laser"])
        buffer.add("laser", sweep, 0)
        others = np.delete(places, number, axis=0)
        places += [
            *new_waypoints(Reach.of(buffer.floor(0), place, RADIUS_M), others, 2.0, outlines)
        ]
        outlines[number] = sweep.free_m
    assert min(walls.clearance_at(*place) for place in places) > RADIUS_M
    return np.array(places)


@pytest.mark.parametrize("start", [(0.6, 0.6), (2.5, 2.5), (0.5, 2.0), (2.9, 1.6)])
def test_a_small_room_gets_a_place_and_is_left_again(start):
    closet, door, room = (0, 0, 1.2, 1.3), (0.4, 1.2, 1.1, 1.5), (0, 1.4, 3.4, 3.4)
    y = explore([closet, door, room], start)[:, 1]
    assert (y < 1.3).any()
    assert (y > 1.4).any()
    assert len(y) <= 5


def test_a_corridor_is_followed_round_its_corners_with_few_places():
    places = explore([(0, 0, 8, 0.8), (7.2, 0, 8, 5), (2, 4.2, 8, 5)], (0.4, 0.4))
    assert np.linalg.norm(places - (2.4, 4.6), axis=1).min() < 2.3
    assert len(places) <= 10


def test_a_laser_with_no_returns_offers_no_waypoint():
    assert not len(waypoints(np.full(1440, np.inf), 1.0)[0])
