"""The trainer, from a recipe to an exported policy."""

import os
import random
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch
import transformers
import yaml

from support import ROOMS, ROOT, SCAN, read, row, wait_for, write
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training import initialisation
from vln_copilot_ros.learning.training.distributed import Ranks, join_ranks
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.learning.training.trainer import Trainer
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.runtime.bundle import read_manifest
from vln_copilot_ros.policy.runtime.checkpoints import load_network, read_checkpoint

SMALL = {
    "network": {"feedforward": 64},
    "pretraining": {"updates": 0},
    "fresh_episodes": 2,
    "retained_episodes": 2,
    "checkpoint_every": 2,
}
EVERYTHING = {
    "pretraining": {"updates": 6, "episodes": 2, "masked_words": 1, "masked_regions": 1},
    "maps": "buffer",
    "buffer_episodes": 5,
    "teacher_weight": 0.2,
    "layer_dropout": 0.1,
}
ROUTES = {
    "network": {"routes": True, "hidden": 32, "head_width": 16, "text_layers": 0},
    "sources": {"directions": 0.1, "errands": 0.1},
    "pretraining": {"updates": 76, "episodes": 8},
    "routes": {"buildings": 1},
    "moved_share": 0.5,
    "place_dropout": 0,
    "updates": 4,
    "learning_rate": 1e-4,
}
ONE_RANK = Ranks(0, 1, torch.device("cpu"))


@pytest.fixture
def command(house, tmp_path):
    def arguments(out, **recipe):
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(SMALL | recipe))
        options = ["--recipe", tmp_path / "recipe.yaml", "--data", house, "--out", tmp_path / out]
        return ["train", *map(str, options)]

    return arguments


@pytest.fixture
def features(house, tmp_path):
    """Synthetic features, with ten class scores after 768 columns."""
    with h5py.File(tmp_path / "views.hdf5", "w") as file:
        for number, place in enumerate(ROOMS):
            file[f"{SCAN}_{place}"] = np.random.default_rng(number).normal(size=(36, 778))
    with h5py.File(tmp_path / "objects.hdf5", "w") as file:
        file[f"{SCAN}_bathroom"] = np.random.default_rng(0).normal(size=(2, 778))
        file[f"{SCAN}_bathroom"].attrs.update(
            obj_ids=["2", "3"], directions=np.eye(2), sizes=np.eye(2)
        )
    return {
        "data": house,
        "view_features": tmp_path / "views.hdf5",
        "object_features": tmp_path / "objects.hdf5",
    }


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [{"updates": 80}, ROUTES], ids=["duet", "routes"])
def test_a_trained_and_exported_policy_solves_its_house(command, cli, house, tmp_path, recipe):
    validation = {"every": 40, "memory": "fresh"}
    sources = {"objects": 0.1, "rooms": 0.1} | recipe.get("sources", {})
    changes = {"checkpoint_every": 100, "validation": validation, "sources": sources}
    cli(*command("run", **recipe | changes))
    cli("export", tmp_path / "run/best.pt", "--out", tmp_path / "bundle")
    cli("eval", "--data", house, "--policy", tmp_path / "bundle", "--out", tmp_path)
    report = read(tmp_path / "metrics.json")
    assert (report["sr"], report["rgs"]) == (100, 100)
    assert report["spl"] == read_checkpoint(tmp_path / "run/checkpoint.pt")["best"]
    (curves,) = (tmp_path / "run/curves").glob("events.out.tfevents.*")
    assert curves.read_bytes().count(b"loss/action") == 80
    assert curves.read_bytes().count(b"validation/spl") == 2


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(command, cli, tmp_path):
    recipe = EVERYTHING | {"updates": 14}
    cli(*command("whole", **recipe))
    process = subprocess.Popen(
        [sys.executable, "-m", "vln_copilot_ros", *command("broken", **recipe)]
    )
    file = tmp_path / "broken/checkpoint.pt"
    try:
        wait_for(lambda: file.exists() and read_checkpoint(file)["updates"] >= 10, 120)
    finally:
        process.kill()
        process.wait(10)
    assert read_checkpoint(file)["updates"] < 20
    assert "another recipe" in cli(*command("broken", **recipe), "--seed", 1, status=2)
    cli(*command("broken", **recipe))
    whole, broken = (load_network(tmp_path / run / "checkpoint.pt") for run in ("whole", "broken"))
    torch.testing.assert_close(broken.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.slow
def test_two_ranks_train_and_agree(command, cli, tmp_path):
    """Each checkpoint is refused unless the ranks hold the same weights."""
    arguments = command("two", **EVERYTHING, updates=4, validation={"every": 10})
    torchrun = [
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run(
        [sys.executable, "-m", *torchrun, "-m", "vln_copilot_ros", *arguments],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )
    saved = read_checkpoint(tmp_path / "two/checkpoint.pt")
    assert (saved["ranks"], saved["updates"]) == (2, 10)
    assert saved["buffers"][0] != saved["buffers"][1]
    assert "resumes with 2 ranks" in cli(*arguments, status=2)


@pytest.mark.slow
def test_the_full_size_recipe_learns_on_synthetic_features(features, tmp_path):
    recipe = read_yaml(ROOT / "config/train_gr_duet.yaml", Recipe).model_dump()
    recipe |= {"pretraining": {}, "validation": {}, "retained_episodes": 1, "warmup_share": 0}
    recipe = Recipe(
        **recipe
        | {
            "pretraining": {"updates": 0},
            "teacher_weight": 0,
            "teacher_share": 1,
            "buffer_episodes": 1,
        }
    )
    augmented = write(tmp_path / "prevalent.json", [row(path_id=7)])
    trainer = Trainer(recipe, Corpus(recipe, Inputs(**features, augmented=augmented)), ONE_RANK, "")
    assert sum(p.numel() for p in trainer.network.parameters()) > 170e6
    losses = [trainer.update()["action"] for _ in range(6)]
    print(losses)
    assert max(losses[-2:]) < losses[0]


@pytest.mark.parametrize("name", ["duet", "duet_reverie"])
def test_a_papers_recipe_runs_every_task_in_mixed_precision(features, name):
    """At a small size, and with the CPU's bfloat16 in place of a GPU's."""
    recipe = read_yaml(ROOT / f"config/train_{name}.yaml", Recipe).model_dump()
    recipe["network"] |= {"hidden": 64, "feedforward": 64, "text_layers": 1}
    recipe["pretraining"] |= {"updates": 9, "episodes": 2}
    recipe = Recipe(**recipe)
    trainer, seen = Trainer(recipe, Corpus(recipe, Inputs(**features)), ONE_RANK, ""), set()
    with torch.autocast("cpu", torch.bfloat16, cache_enabled=False):
        for _ in range(10):
            seen |= trainer.update().keys()
    assert seen - {"grounding"} == {"action", "masked words", "masked regions"}
    assert ("grounding" in seen) == (name == "duet_reverie")


def test_the_text_encoder_can_start_from_bert(tmp_path, monkeypatch):
    shape = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 2}
    bert = transformers.BertForMaskedLM(
        transformers.BertConfig(**shape, num_attention_heads=1)
    ).eval()
    bert.save_pretrained(tmp_path)
    monkeypatch.setattr(initialisation, "model_file", lambda model, name: tmp_path / name)
    network = initialisation.initial_network(
        NetworkConfig(hidden=64, feedforward=32, text_layers=2), "bert"
    )
    tokens = torch.tensor([[101, *random.Random(0).sample(range(30000), 5), 102]])
    torch.testing.assert_close(network.text(tokens), bert.bert(tokens).last_hidden_state)


def test_bad_input_is_refused_with_its_cause(command, cli, house, duet, tmp_path):
    for recipe, cause in (
        ({"network": {"hiden": 64}}, "network: unknown setting 'hiden'"),
        ({"fresh_episodes": 0, "retained_episodes": 0}, "an update needs an episode"),
        ({"sources": {"augmented": 1}}, "need each other"),
        ({"held_out": [SCAN]}, "holds out every training scan"),
        ({"network": {"routes": True, "objects": 0}}, "routes needs"),
    ):
        assert cause in cli(*command("run", **recipe), status=2)
    arguments = command("run")
    (tmp_path / "recipe.yaml").write_text("# nothing\n")
    assert "recipe.yaml is empty" in cli(*arguments, status=2)
    assert "differ in reads" in cli(*command("run"), "--init", duet / "tiny_r2r.pt", status=2)
    write(house / "connectivity/unseen_connectivity.json", read(next(house.glob("connectivity/*"))))
    extra = write(tmp_path / "more.json", [row(path_id=1) | {"scan": "unseen"}])
    arguments = command("run", sources={"augmented": 1})
    assert "unseen, which is no training scan" in cli(*arguments, "--augmented", extra, status=2)


@pytest.fixture
def guidance(cli, house, server, tmp_path):
    options = ["--data", house, "--threshold", 0, "--copilot", server.url, "--no-cache"]
    assert "for 2 steps" in cli("guidance", *options, "--out", tmp_path / "guidance.json")
    return tmp_path / "guidance.json"


@pytest.mark.slow
def test_guidance_trains_its_own_encoder_and_nothing_else(cli, command, guidance, tmp_path):
    cli(*command("base", updates=1))
    cli("export", tmp_path / "base/checkpoint.pt", "--out", tmp_path / "bundle", "--trainable")
    network = SMALL["network"] | {"guided_text": True}
    arguments = command("guided", updates=3, network=network, copilot={"freeze": True})
    assert "needs --init" in cli(*arguments, status=2)
    assert "needs --guidance" in cli(*arguments, "--init", tmp_path / "bundle", status=2)
    cli(*arguments, "--init", tmp_path / "bundle", "--guidance", guidance)
    base, saved = (read_checkpoint(tmp_path / run / "checkpoint.pt") for run in ("base", "guided"))
    assert all(torch.equal(saved["weights"][name], x) for name, x in base["weights"].items())
    learnt = saved["weights"]["guided_text.tokens.weight"] - base["weights"]["text.tokens.weight"]
    assert 0 < learnt.abs().max() < 0.02
    assert (saved["guidance"]["model"], saved["init"]["updates"]) == ("scripted", 1)


def test_training_goes_on_from_the_shipped_network_whatever_the_data(cli, house, tmp_path):
    recipe = write(tmp_path / "recipe.yaml", {"pretraining": {"updates": 1}, "updates": 1})
    cli("train", "--recipe", recipe, "--init", "default", "--data", house, "--out", tmp_path)
    assert load_network(tmp_path / "checkpoint.pt").config == read_manifest(DEFAULT_BUNDLE).network


@pytest.mark.slow
def test_without_a_second_encoder_guidance_trains_the_first(cli, command, guidance, tmp_path):
    cli(*command("alone", updates=1, copilot={"threshold": 99}), "--guidance", guidance)
    cli(*command("guided", updates=1, copilot={"threshold": 0}), "--guidance", guidance)
    alone, guided = (load_network(tmp_path / run / "checkpoint.pt") for run in ("alone", "guided"))
    assert not torch.equal(alone.text.tokens.weight, guided.text.tokens.weight)


def test_guidance_from_another_scan_is_refused(cli, command, guidance):
    content = read(guidance)
    content["rows"][0]["scan"] = "unseen"
    arguments = *command("run", updates=1), "--guidance", write(guidance, content)
    assert "unseen, which is no training scan" in cli(*arguments, status=2)


@pytest.mark.parametrize("value", ["two", "2"])
def test_a_world_size_that_torchrun_did_not_set_is_refused(monkeypatch, value):
    monkeypatch.setenv("WORLD_SIZE", value)
    with pytest.raises(InputError, match="WORLD_SIZE"), join_ranks("cpu"):
        pass
