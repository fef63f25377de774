"""The episodes, maps and targets that training draws."""

import math
import random

import pytest
import torch

from support import SCAN
from vln_copilot_ros.benchmarks.datasets.episodes import load_benchmark
from vln_copilot_ros.benchmarks.datasets.templates import OBJECT_TEMPLATES, ROOM_TEMPLATES
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.learning.data import templates
from vln_copilot_ros.learning.data.corpus import Corpus, TrainingScan
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.learning.training.rollout import Rollout
from vln_copilot_ros.learning.training.sampler import EpisodeBatch, EpisodeSampler
from vln_copilot_ros.learning.training.teacher import right_actions
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.policy.runtime.torch_runtime import torch_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy, _pool_frontiers
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations


def remembered(sampler):
    return [seen.place for seen in sampler.retained(random.Random(0)).remembered]


def test_a_buffer_grows_with_each_episode_and_restarts_at_alpha(house):
    recipe = Recipe(maps="buffer", buffer_episodes=3)
    sampler, seen = EpisodeSampler(Corpus(recipe, Inputs(data=house)).scans, recipe), []
    for visits in (["kitchen", "hall1"], ["hall1", "hall2"], ["bedroom"]):
        sampler.remember(SCAN, visits)
        seen.append(remembered(sampler))
    assert seen == [["kitchen", "hall1"], ["kitchen", "hall1", "hall2"], []]


@pytest.mark.parametrize(("alpha", "places"), [(0, 0), (1, 7)])
def test_a_proportion_of_the_graph_is_given(house, alpha, places):
    recipe = Recipe(least_proportion=alpha, most_proportion=alpha)
    assert (
        len(remembered(EpisodeSampler(Corpus(recipe, Inputs(data=house)).scans, recipe))) == places
    )


def test_templated_instructions_lead_where_they_say(house):
    (scan,) = Corpus(Recipe(), Inputs(data=house)).scans
    for episode in scan.episodes["rooms"]:
        assert ("kitchen" in episode.instruction) == (episode.goals == ("kitchen",))
    assert {episode.target: episode.goals for episode in scan.episodes["objects"]}.items() <= {
        "1": ("kitchen",),
        "2": ("bathroom",),
        "3": ("bathroom",),
    }.items()
    for episode in scan.episodes["turns"]:
        (x, y, _), (x2, y2, _) = (
            scan.building.positions[p] for p in (*episode.path, episode.goals[0])
        )
        leftwards = math.sin(episode.heading) * (y2 - y) - math.cos(episode.heading) * (x2 - x)
        assert "left" not in episode.instruction or leftwards > 0
        assert "right" not in episode.instruction or leftwards < 0


def test_training_never_uses_the_evaluations_templates():
    taught = {*templates._FOR_ROOMS, *templates._FOR_OBJECTS}
    assert not taught & {*ROOM_TEMPLATES, *OBJECT_TEMPLATES}


def test_the_teacher_stops_at_a_goal_jumps_to_a_known_one_and_else_explores(folder):
    observations, topo_map = load_observations(folder, SCAN, ObservationSpec()), TopoMap()

    def right(here, goal):
        answers = right_actions(folder.building(SCAN), (goal,), topo_map, [here])
        return [name for name, yes in zip(["stop", *topo_map.places], answers, strict=True) if yes]

    for place in ("kitchen", "hall1", "hall2"):
        topo_map.add(observations[place])
    assert right("kitchen", "kitchen") == ["stop"]
    assert right("kitchen", "bedroom") == ["bedroom"]
    assert right("kitchen", "bathroom") == ["hall3"]
    assert right("kitchen", "shed") == []


def test_a_padded_training_batch_scores_as_the_deployed_policy_does(mp3d):
    folder, scan, rng = DataFolder(mp3d), "8194nk5LbLH", random.Random(0)
    episodes = [e for e in load_benchmark(EpisodeSettings(), folder).episodes if e.scan == scan]
    observations = load_observations(folder, scan, ObservationSpec(annotated_boxes="captioned"))
    memories = [(), tuple(rng.sample(list(observations.values()), 8))]
    batches = [
        EpisodeBatch(
            TrainingScan(folder.building(scan), []), observations, m, tuple(rng.sample(episodes, 2))
        )
        for m in memories
    ]
    config = Recipe().network.network_config(("room", "stair", "the"))
    network, featurizer = (
        Network(config).eval(),
        CaptionFeaturizer(SentenceEncoder(), config.vocabulary),
    )
    torch.nn.init.constant_(network.planner.distance_bias.weight, -0.3)
    rollout = Rollout(network, featurizer, Recipe(), batches)
    walks = []
    for walker in rollout.walkers:
        policy = TransformerPolicy("", "", config, featurizer, torch_runtime(network, "cpu"))
        policy.instruct(walker.episode.instruction)
        for observation in memories[walker.number // 2]:
            policy.observe(observation)
        walks.append((walker, policy))
    for step in range(1, 4):
        for (walker, policy), logits in zip(
            walks, rollout.look(rollout.walkers).plan.logits, strict=True
        ):
            policy.observe(walker.world.observation())
            scores = policy.score(walker.recollection.topo_map, walker.visits)
            expected = [scores.stop, *scores.places.values()]
            actual, known = logits[logits.isfinite()].detach().numpy(), walker.recollection.topo_map
            frontier = ~known.stood_on[known.choosable(walker.visits)]
            actual[1:] = _pool_frontiers(actual[1:], frontier)
            assert actual == pytest.approx(expected, abs=1e-4)
            walker.world.walk([walker.episode.path[step]])
