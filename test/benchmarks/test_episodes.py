import json
import re

import pytest

from support import SCAN, TO_BATHROOM, read, row, write
from vln_copilot_ros.benchmarks.datasets.episodes import load_benchmark
from vln_copilot_ros.core import files
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.inference.hub import model_file
from vln_copilot_ros.policy.model.config import BERT, NetworkConfig
from vln_copilot_ros.policy.model.featurizers import ImageFeaturizer
from vln_copilot_ros.worlds.matterport.folder import DataFolder


def load(folder, **settings):
    return load_benchmark(EpisodeSettings(**settings), folder).episodes


@pytest.mark.parametrize(
    ("task", "split", "count"),
    [
        ("reverie", "val_unseen", 3521),
        ("r2r", "val_unseen", 2349),
        ("cvdn-target", "val_unseen", 907),
    ],
)
def test_published_splits_have_their_published_sizes(mp3d, task, split, count):
    assert len(load(DataFolder(mp3d), task=task, split=split)) == count


def test_enc_files_hold_the_same_episodes_and_our_tokens(mp3d, reference):
    file, folder = reference / "samples/annotations/R2R_val_seen_enc.json", DataFolder(mp3d)
    episodes = load(folder, task="r2r", episodes=file)
    assert {e.id for e in episodes} == {e.id for e in load(folder, task="r2r", split="val_seen")}
    reader = ImageFeaturizer(NetworkConfig(), model_file(BERT, "tokenizer.json"))
    theirs = [tokens for content in read(file) for tokens in content["instr_encodings"]]
    assert [reader.text(episode.instruction).tokens.tolist() for episode in episodes] == theirs


def test_cvdn_target_is_the_target_alone(folder, house):
    ndh = {
        "inst_idx": 5,
        "scan": SCAN,
        "target": "fireplace",
        "dialog_history": [{"message": "it is upstairs"}],
        "start_pano": {"pano": "kitchen", "heading": 1, "elevation": 17.5},
        "planner_path": TO_BATHROOM[:2],
        "end_panos": ["bedroom", "shed"],
    }
    write(house / "ndh/val_seen.json", [ndh])
    (episode,) = load(folder, task="CVDN-Target", split="VAL_SEEN")
    assert (episode.id, episode.instruction) == ("5", "find the fireplace")
    assert episode.goals == ("bedroom", "shed")


def test_gsa_splits_are_found_in_their_folders(folder, house):
    root = house / "gsa-r2r/Test/Residential"
    write(root / "Basic/anything_enc.json", [row(path_id="b")])
    write(root / "User/child.json", [row(path_id="c")])
    assert load(folder, task="gsa-r2r", split="test/residential/basic")[0].id == "b_0"
    assert load(folder, task="gsa-r2r", split="Test/Residential/User/child")[0].id == "c_0"
    with pytest.raises(InputError, match="its splits are Test/Residential/Basic, Test/Res"):
        load(folder, task="gsa-r2r", split="Test")


def test_a_file_as_windows_saves_it_is_read(folder, tmp_path):
    text = json.dumps([row(id="x", objId=2.0, heading="1")], indent=1).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "e.json").write_bytes(text.encode(encoding))
        (episode,) = load(folder, episodes=tmp_path / "e.json")
        assert (episode.heading, episode.target, episode.goals) == (1.0, "2", ("bathroom",))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "holds no episodes"),
        ({"a": 1}, "should be a valid list"),
        ([row()], "[0].id: Field required"),
        ([row(id="x")], "neither `objId` nor `goals`"),
        ([row(id="x", objId=2)] * 2, "2 episodes have the id x_0"),
        ([row(id="x", goals=["attic"])], "episode x_0: attic is not a viewpoint"),
        ([row(["kitchen"], id="x", goals=["shed"])], "no goal can be reached"),
        ([row(["kitchen", "shed"], id="x", objId=2)], "does not connect"),
        ([row(instructions=[""], id="x", objId=2)], "episode x_0: the instruction is empty"),
        ([row(id="x", objId=2, scan="../etc")], "not the name of a scan"),
        ([row(id="x", objId=2, heading="north")], "[0].heading"),
    ],
)
def test_bad_episodes_are_refused_with_the_cause(folder, tmp_path, rows, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load(folder, episodes=write(tmp_path / "e.json", rows))


def test_an_enormous_file_is_refused_unread(folder, tmp_path):
    with (tmp_path / "e.json").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 512 MiB"):
        load(folder, episodes=tmp_path / "e.json")
