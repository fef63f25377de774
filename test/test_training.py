import random

import pytest
import torch
import yaml

from support import SCAN, read
from vln_copilot_ros.benchmarks.episodes import load_benchmark
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.learning import trainer
from vln_copilot_ros.learning.lessons import Lesson
from vln_copilot_ros.learning.recipe import Recipe
from vln_copilot_ros.learning.rollout import Rollout
from vln_copilot_ros.learning.teacher import right_actions
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.perception.sentences import SentenceEncoder
from vln_copilot_ros.policy.checkpoints import load_network
from vln_copilot_ros.policy.network import Network
from vln_copilot_ros.policy.readers import CaptionReader
from vln_copilot_ros.policy.torch_runtime import torch_runtime
from vln_copilot_ros.policy.transformer import TransformerPolicy, _with_frontiers_together
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.scenery import Senses, load_scenery

SMALL = {
    "network": {"hidden": 64, "feedforward": 64},
    "fresh_episodes": 2,
    "retained_episodes": 2,
    "checkpoint_every": 2,
}


@pytest.fixture
def train(cli, house, tmp_path):
    def run(out, status=0, **recipe):
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(SMALL | recipe))
        options = ["--recipe", tmp_path / "recipe.yaml", "--data", house, "--out", tmp_path / out]
        return cli("train", *options, status=status)

    return run


def test_a_trained_and_exported_policy_solves_its_house(train, cli, house, tmp_path):
    train("run", updates=80, learning_rate=0.003, checkpoint_every=100)
    cli("export", tmp_path / "run/checkpoint.pt", "--out", tmp_path / "bundle")
    cli("eval", "--data", house, "--policy", tmp_path / "bundle", "--out", tmp_path)
    report = read(tmp_path / "metrics.json")
    assert (report["sr"], report["spl"], report["rgs"]) == (100, 100, 100)


def test_an_interrupted_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    train("whole", updates=5)
    learning_rate = trainer.learning_rate

    def interrupting(recipe, update):
        if update == 3:
            raise KeyboardInterrupt
        return learning_rate(recipe, update)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "learning_rate", interrupting)
        train("broken", status=130, updates=5)
    assert "another recipe" in train("broken", status=2, updates=5, seed=1)
    train("broken", updates=5)
    whole, broken = (load_network(tmp_path / run / "checkpoint.pt") for run in ("whole", "broken"))
    torch.testing.assert_close(broken.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_typo_in_a_recipe_is_an_error(train):
    assert "network: unknown setting 'hiden'" in train("run", status=2, network={"hiden": 64})


def test_the_teacher_stops_at_a_goal_jumps_to_a_known_one_and_else_explores(folder):
    scenery, topo_map = load_scenery(folder, SCAN, Senses()), TopoMap()

    def right(here, goal):
        answers = right_actions(folder.building(SCAN), [goal], topo_map, [here])
        return [name for name, yes in zip(["stop", *topo_map.places], answers, strict=True) if yes]

    for place in ("kitchen", "hall1", "hall2"):
        topo_map.add(scenery[place])
    assert right("kitchen", "kitchen") == ["stop"]
    assert right("kitchen", "bedroom") == ["bedroom"]
    assert right("kitchen", "bathroom") == ["hall3"]
    assert right("kitchen", "shed") == []


def test_a_padded_training_batch_scores_as_the_deployed_policy_does(mp3d):
    folder, scan, rng = DataFolder(mp3d), "8194nk5LbLH", random.Random(0)
    episodes = [e for e in load_benchmark(EpisodeSettings(), folder).episodes if e.scan == scan]
    scenery = load_scenery(folder, scan, Senses(annotated_boxes="captioned"))
    memories = [(), tuple(rng.sample(list(scenery.values()), 8))]
    lessons = [
        Lesson(folder.building(scan), scenery, m, tuple(rng.sample(episodes, 2))) for m in memories
    ]
    config = Recipe().network.network_config(("room", "stair", "the"))
    network, reader = Network(config).eval(), CaptionReader(SentenceEncoder(), config.vocabulary)
    torch.nn.init.constant_(network.planner.distance_bias.weight, -0.3)
    rollout = Rollout(network, reader, Recipe(), lessons)
    walks = []
    for walker in rollout.walkers:
        policy = TransformerPolicy("", "", config, reader, torch_runtime(network, "cpu"))
        policy.instruct(walker.episode.instruction)
        for observation in memories[walker.number // 2]:
            policy.observe(observation)
        walks.append((walker, policy))
    for step in range(1, 4):
        for (walker, policy), logits in zip(walks, rollout.decide(rollout.walkers)[0], strict=True):
            policy.observe(walker.world.observation())
            scores = policy.score(walker.recollection.topo_map, walker.visits)
            expected = [scores.stop, *scores.places.values()]
            actual, known = logits[logits.isfinite()].detach().numpy(), walker.recollection.topo_map
            frontier = ~known.stood_on[known.choosable(walker.visits)]
            actual[1:] = _with_frontiers_together(actual[1:], frontier)
            assert actual == pytest.approx(expected, abs=1e-4)
            walker.world.walk([walker.episode.path[step]])
