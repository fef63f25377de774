"""Our network and loop against what the authors' code computes on the real simulator."""

import pytest
import torch

from support import assert_reproduced, read
from vln_copilot_ros.benchmarks.evaluation import Evaluation, LocalAgent
from vln_copilot_ros.core.settings import MapSettings, PolicySettings, RunSettings
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.published import published_name
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

THEIR_METRICS = {"lengths": "tl", "nav_error": "ne", "sr": "sr", "oracle_sr": "osr"}
THEIR_METRICS |= {"nDTW": "ndtw", "SDTW": "sdtw", "CLS": "cls", "rgs": "rgs"}


@pytest.mark.parametrize(("runtime", "tolerance"), [("torch", 5e-5), ("onnx", 1e-4)])
@pytest.mark.parametrize("name", ["r2r", "reverie", "retained"])
def test_the_authors_runs_are_reproduced(
    name, runtime, tolerance, mp3d, duet, bundles, tmp_path, monkeypatch
):
    task, memory = ("r2r", "retained") if name == "retained" else (name, "fresh")
    decisions = {}

    def follow(world, decision):
        decisions.setdefault(decision.step.episode, []).append(decision)
        world.walk(decision.route)

    monkeypatch.setattr(MatterportWorld, "follow", follow)
    settings = RunSettings(
        data=mp3d,
        task=task,
        episodes=duet / f"episodes_{task}.json",
        view_features=duet / "view_features.hdf5",
        object_features=duet / "object_features.hdf5" if task == "reverie" else None,
        out=tmp_path,
    )
    policy = duet / f"tiny_{task}.pt" if runtime == "torch" else bundles / task
    agent = LocalAgent(
        PolicySettings(policy=str(policy), provider="cpu"), MapSettings(memory=memory)
    )
    report = Evaluation(settings).run(agent)

    expected = read(duet / f"expected_{name}.json")
    assert_reproduced(expected["episodes"], list(decisions.values()), tolerance)
    for theirs, ours in zip(expected["episodes"], read(tmp_path / "results.json"), strict=True):
        assert ours["instr_id"] == theirs["instr_id"]
        assert str(ours.get("predObjId")) == str(theirs.get("pred_objid"))
    for theirs in THEIR_METRICS.keys() & expected["metrics"].keys():
        assert report[THEIR_METRICS[theirs]] == pytest.approx(expected["metrics"][theirs], abs=1e-5)


def test_the_full_size_network_has_the_published_tensors(duet):
    with torch.device("meta"):
        network = Network(NetworkConfig())
    ours = {published_name(name): list(value.shape) for name, value in network.named_parameters()}
    assert len(ours) == len(list(network.parameters())) == 423
    assert ours == read(duet / "gr_duet_tensor_shapes.json")
