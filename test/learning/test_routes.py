"""The route planner: its inputs, its training data, and its choices."""

import math
import random
import re
from itertools import pairwise

import numpy as np
import pytest

from support import ROOMS, SCAN, write
from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.geometry import direction, wrap, yaw_from_heading
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.learning.data._directions import DirectionWriter
from vln_copilot_ros.learning.data._rewording import mirrored
from vln_copilot_ros.learning.data.caption_augmentation import with_second_captions
from vln_copilot_ros.learning.training._caption_tables import CaptionTable
from vln_copilot_ros.learning.training._route_trees import BuildingRoutes
from vln_copilot_ros.learning.training.recipe import RouteTraining
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model._route_choice import Candidates, weigh_choices
from vln_copilot_ros.policy.model._route_inputs import route_inputs
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.regions import room_kinds

REAL_SCAN = "8194nk5LbLH"


def whole_map(observations):
    topo_map = TopoMap()
    for observation in observations.values():
        topo_map.add(observation)
    return topo_map


def draw(building, start, goal, count=1, mirror=False, **settings):
    episode = Episode("0", building.scan, "", math.radians(60), (start,), (goal,))
    settings = RouteTraining(detour_share=0, position_noise_m=0, **settings)
    return BuildingRoutes(building).draw(
        [episode] * count, mirror, settings, np.random.default_rng(0)
    )


def test_training_describes_routes_as_the_deployed_policy_does(mp3d):
    folder = DataFolder(mp3d)
    building, topo_map = (
        folder.building(REAL_SCAN),
        whole_map(load_observations(folder, REAL_SCAN, ObservationSpec())),
    )
    places = list(building.positions)
    trees = draw(building, places[3], places[9], 40, fresh_share=0)
    episode = trees.mapped.all(axis=1).argmax()
    order = [topo_map.index[places[row]] for row in trees.rows[episode]]
    deployed = route_inputs(topo_map, [places[3]], yaw_from_heading(math.radians(60)))
    assert trees.geometry[episode] == pytest.approx(deployed.geometry[order], abs=1e-4)
    assert trees.gaps[episode] == pytest.approx(deployed.gaps[np.ix_(order, order)], abs=1e-4)
    assert np.take(order, trees.parents[episode]).tolist() == deployed.parents[order].tolist()
    around = trees.surroundings[episode][:, trees.rows[episode]]
    assert around == pytest.approx(deployed.surroundings[np.ix_(order, order)], abs=1e-4)


def test_a_pruned_tree_keeps_the_goal_and_whole_routes_and_its_weights_count_the_rest(mp3d):
    building = DataFolder(mp3d).building(REAL_SCAN)
    places = list(building.positions)
    trees = draw(building, places[0], places[-1], 300, places=14, fresh_share=0)
    assert (trees.rows[:, 0] == 0).all()
    assert (trees.stop_worths.max(axis=1) == 1).all()
    assert (trees.parents[:, 1:] < np.arange(1, 14)).all()
    assert trees.weights.sum(axis=1).mean() == pytest.approx(len(places), rel=0.1)


def test_mirroring_changes_only_the_signs_of_sines(folder):
    plain, mirror = (
        draw(folder.building(SCAN), "kitchen", "bathroom", mirror=flag).geometry
        for flag in (False, True)
    )
    signs = np.ones(plain.shape[-1])
    signs[4:8] = signs[14:20] = -1
    assert np.abs(plain[..., signs < 0]).max() > 0.5
    assert mirror == pytest.approx(plain * signs, abs=1e-5)
    assert mirrored("Left, then the rightmost door. Stop right there") == (
        "right, then the leftmost door. Stop right there"
    )


def test_routes_begin_again_on_this_side_of_a_blocked_edge(folder):
    topo_map = whole_map(load_observations(folder, SCAN, ObservationSpec()))
    topo_map.set_blocked([("kitchen", "hall1")])
    inputs = route_inputs(topo_map, ["kitchen", "hall1", "hall2"], 0.0)
    assert all(np.isfinite(array).all() for array in inputs)
    ancestors = np.flatnonzero(inputs.gaps[topo_map.index["hall2"]] >= 0)
    assert {topo_map.places[row] for row in ancestors} == {"hall1", "hall2"}


def test_a_caption_table_pools_as_the_featurizer_does(folder):
    scenery = load_observations(folder, SCAN, ObservationSpec())
    reader, places = CaptionFeaturizer(SentenceEncoder(), ("kitchen", "bed")), list(scenery)
    seen = scenery["hall1"]
    targets = np.array([places.index(p) for p in (*(w.place for w in seen.waypoints), "hall1")])
    pooled = CaptionTable(scenery, reader).pool(
        np.full(len(targets), targets[-1]),
        targets,
        RouteTraining(view_dropout=0, sparse_views_share=0),
        np.random.default_rng(0),
    )
    assert pooled == pytest.approx(reader.panorama(seen).features, abs=0.06)


def test_written_directions_name_each_turn_of_their_route_in_order(mp3d):
    folder = DataFolder(mp3d)
    building = folder.building(REAL_SCAN)
    labels = room_kinds(folder, REAL_SCAN), folder.objects(REAL_SCAN)
    episodes = DirectionWriter(building, *labels, random.Random(0)).episodes()
    assert {len(episode.path) - 1 for episode in episodes} >= {1, 2, 3, 7}
    for episode in episodes:
        points = [building.positions[place] for place in episode.path]
        yaws = [
            yaw_from_heading(episode.heading),
            *(direction(*p)[0] for p in pairwise(points)),
        ]
        turns = [math.degrees(wrap(turn)) for turn in np.diff(yaws)]
        turns = turns[1:] if abs(turns[0]) > 135 else turns
        sides = ["left" if turn > 0 else "right" for turn in turns if abs(turn) >= 50]
        assert re.findall(r"\b(left|right)\b", episode.instruction) == sides


def test_second_captions_go_to_the_nearest_view_and_a_gap_is_refused(folder, tmp_path):
    scenery = load_observations(folder, SCAN, ObservationSpec())
    headings = [f"down: d{n}\nmiddle: m{n}\ntop: t{n}" for n in range(8)]
    file = write(tmp_path / "captions.json", dict.fromkeys(ROOMS, headings))
    views = with_second_captions(scenery, file)["kitchen"].views
    assert [views[view].caption for view in (0, 15, 35)] == ["d0", "m2", "t7"]
    with pytest.raises(InputError, match="lacks 8 headings"):
        with_second_captions(scenery, write(file, dict.fromkeys(ROOMS, headings[:7])))


def choice(logits, mapped, from_here):
    """Place 0 was visited earlier, and the agent stands on place 1. -1 is stop."""
    lengths = np.array(from_here, float)
    candidates = Candidates(np.array(logits, float), np.array(mapped, bool), lengths, 0 * lengths)
    best = weigh_choices(candidates, np.arange(2, len(logits)), np.arange(2)).argmax()
    return 1 + best if best else -1


def test_it_stops_for_an_earlier_place_unless_the_frontiers_together_are_likelier():
    assert choice([0, -9, -0.5], [1, 1, 0], [2, 0, 2]) == -1
    assert choice([0, -9] + [-0.5] * 20, [1, 1] + [0] * 20, [2, 0] + [3] * 19 + [1]) == 21
