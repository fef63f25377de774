"""Loading and exporting, on small synthetic checkpoints in the published layouts."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

from support import observation, read, write
from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.records import Box, Features
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.model.duet import Network
from vln_copilot_ros.policy.runtime.checkpoints import checkpoint_content, load_network
from vln_copilot_ros.policy.runtime.export import export_bundle
from vln_copilot_ros.policy.runtime.published import published_name

LAYERS = {f"{part}_layers": 1 for part in ("text", "panorama", "local", "global")}
# What the reference checkpoints lack: a projection for objects, and no fusion head.
CONFIG = NetworkConfig(
    hidden=64,
    feedforward=96,
    view_width=8,
    box_width=12,
    fusion_head=False,
    grounding_head=True,
    **LAYERS,
)
QUERY = "global_encoder.encoder.x_layers.0.visn_self_att.self.query.weight"


@pytest.fixture
def network():
    torch.manual_seed(0)
    return Network(CONFIG)


@pytest.fixture
def tensors(network):
    return {published_name(name): value.detach() for name, value in network.named_parameters()}


@pytest.fixture
def save(tmp_path):
    def save(content):
        torch.save(content, tmp_path / "checkpoint.pt")
        return tmp_path / "checkpoint.pt"

    return save


def fine_tuned(tensors):
    state = {f"module.vln_bert.{name}": value for name, value in tensors.items()}
    return {"vln_bert": {"epoch": 1, "state_dict": state, "optimizer": {}}, "critic": {}}


def pretrained(tensors):
    unused = ["mlm_head.predictions.bias", "image_classifier.net.0.bias"]
    unused += ["bert.local_encoder.encoder.x_layers.0.lang_inter.dense.bias"]
    flat = {name if "_head" in name else f"bert.{name}": value for name, value in tensors.items()}
    return flat | {name: torch.zeros(3) for name in unused}


@pytest.mark.parametrize("layout", [fine_tuned, pretrained])
def test_published_layouts_load_whole(layout, network, tensors, save):
    assert "img_embeddings.obj_linear.weight" in tensors
    loaded = load_network(save(layout(tensors)))
    assert loaded.config == CONFIG
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        (QUERY, None, "is missing"),
        ("og_head.net.0.bias", None, "is missing"),
        ("img_embeddings.img_linear.weight", None, "is missing"),
        (QUERY, torch.zeros(64, 63), "has shape (64, 63), not (64, 64)"),
        ("embeddings.LayerNorm.weight", torch.zeros(128), "has shape (128,)"),
        ("embeddings.word_embeddings.weight", torch.zeros(30000, 64), "has shape (30000, 64)"),
        (QUERY, torch.full((64, 64), torch.nan), "is not finite"),
        ("global_encoder.extra.weight", torch.zeros(1), "is not part of the network"),
    ],
)
def test_a_partial_match_is_refused_by_name(name, value, cause, tensors, save):
    changed = {k: v for k, v in (tensors | {name: value}).items() if v is not None}
    with pytest.raises(PolicyError, match=re.escape(f"loaded: {name} {cause}")):
        load_network(save(fine_tuned(changed)))


def test_a_checkpoint_cannot_run_code(save, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    with pytest.raises(PolicyError, match="tensors and plain values alone"):
        load_network(save({"vln_bert": Trap()}))
    assert not (tmp_path / "sprung").exists()


def test_other_files_are_refused(network, tensors, save):
    with pytest.raises(PolicyError, match="not a DUET or GR-DUET checkpoint"):
        load_network(save({"conv1.weight": torch.zeros(1)}))
    with pytest.raises(PolicyError, match="checkpoint format 2"):
        load_network(save(checkpoint_content(network) | {"vln_copilot_checkpoint": 2}))
    path = save(tensors)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(PolicyError, match="truncated"):
        load_network(path)


def scores(policy, box_count, encoder="clip", width=16):
    rows = np.random.default_rng(0).random((1 + box_count, width), np.float32)
    boxes = tuple(Box(str(i), i / 5, 0, 0.2, 0.3, "") for i in range(box_count))
    features = Features(encoder, rows[:1], rows[1:])
    seen, topo_map = (
        observation("a", waypoints={"b": (1, 0, 0)}, boxes=boxes, features=features),
        TopoMap(),
    )
    topo_map.add(seen)
    policy.instruct("find the towel " * 100)
    policy.observe(seen)
    return policy.score(topo_map, ["a"])


def test_a_bundle_scores_as_its_checkpoint_does(tensors, save, tmp_path):
    export_bundle(save(fine_tuned(tensors)), tmp_path / "bundle")
    expected = scores(load_policy(str(tmp_path / "checkpoint.pt")), 5)
    actual = scores(load_policy(str(tmp_path / "bundle")), 5)
    assert actual.box == expected.box
    assert (actual.stop, actual.places["b"]) == pytest.approx(
        (expected.stop, expected.places["b"]), abs=1e-5
    )
    manifest = read(tmp_path / "bundle/bundle.json")
    assert NetworkConfig(**manifest["network"]) == CONFIG
    assert "MP_TOS" in manifest["terms"]


def test_only_twenty_boxes_count(tensors, save):
    path = str(save(tensors))
    assert (
        scores(load_policy(path), 19)
        != scores(load_policy(path), 20)
        == scores(load_policy(path), 25)
    )


def test_features_that_do_not_fit_are_refused(tensors, save):
    policy = load_policy(str(save(tensors)))
    with pytest.raises(PolicyError, match="object features are 10 wide, and the policy needs 12"):
        scores(policy, 1, width=10)
    with pytest.raises(PolicyError, match="features of 'clip' and of 'vit'"):
        scores(policy, 1, encoder="vit")


def test_export_overwrites_nothing(cli, tensors, save, tmp_path):
    notes = write(tmp_path / "bundle/notes.json", "mine")
    assert "already exists" in cli("export", save(tensors), "--out", notes.parent, status=2)
    assert read(notes) == "mine"
