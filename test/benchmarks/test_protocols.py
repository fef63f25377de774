"""Evaluation from other starts, with other maps and views, in several orders and in shards."""

import json
from statistics import fmean, stdev
from xml.etree import ElementTree

import pytest

from support import ROOMS, SCAN, read, write
from vln_copilot_ros.benchmarks.datasets.starts import load_episodes
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.worlds.matterport.folder import DataFolder


@pytest.mark.parametrize(("start", "radius_m"), [("near", 3), ("anywhere", 25)])
def test_a_random_start_is_near_its_target_but_does_not_see_it(mp3d, start, radius_m):
    folder, settings = DataFolder(mp3d), EpisodeSettings(start=start)
    episodes, gaps = load_episodes(settings, folder).episodes, []
    assert episodes == load_episodes(settings, folder).episodes
    assert episodes != load_episodes(EpisodeSettings(start=start, seed=1), folder).episodes
    for episode in episodes:
        assert episode.path[0] not in episode.goals
        gaps.append(folder.building(episode.scan).distances_to(episode.goals)[episode.path[0]])
    assert fmean(gap <= radius_m + 1e-6 for gap in gaps) > 0.97
    assert fmean(gaps) > radius_m / 5


def test_an_explored_map_holds_the_whole_building_before_the_first_episode(cli, house, tmp_path):
    options = ["--policy", "match", "--memory", "explored", "--views", 12, "--maps", tmp_path]
    cli("eval", "--data", house, *options, "--out", tmp_path)
    store = MapStore(tmp_path / f"{SCAN}.sqlite", read_only=True)
    exploring, first, _ = store.episodes()
    assert set(exploring.outcome.path) == ROOMS.keys() - {"shed"}
    assert first.actions[0].route[-1] == "bathroom"
    assert {view.elevation for seen in store.observations() for view in seen.views} == {0}
    assert read(tmp_path / "metrics.json")["sr_by_episode"] == [
        {"first": 1, "last": 2, "episodes": 2, "sr": 100}
    ]
    assert "100" in ElementTree.parse(tmp_path / "success.svg").getroot().itertext()


@pytest.fixture
def few(mp3d, tmp_path):
    rows = read(mp3d / "reverie/REVERIE_val_unseen.json")
    rows = [row for row in rows if row["scan"] in ("8194nk5LbLH", "x8F5xyUWy9e")][::8]
    return ["--data", mp3d, "--episodes", write(tmp_path / "e.json", rows), "--start", "anywhere"]


@pytest.mark.slow
def test_orders_give_the_mean_and_standard_error_of_their_own_results(cli, few, tmp_path):
    lines = cli(
        "eval", *few, "--policy", "match", "--memory", "retained", "--orders", 3, "--out", tmp_path
    )
    assert "standard errors over 3 orders" in lines
    files = [tmp_path / f"results{suffix}.json" for suffix in ("", "-2", "-3")]
    lengths = [json.loads(cli("score", file, *few, "--json"))["tl"] for file in files]
    report = read(tmp_path / "metrics.json")
    assert report["tl"] == pytest.approx(fmean(lengths))
    assert report["standard_error"]["tl"] == pytest.approx(stdev(lengths) / 3**0.5) != 0
    assert report["produced_by"]["observations_recalled"] == 0


def test_shards_join_into_the_whole_run(cli, few, tmp_path):
    options = [*few, "--policy", "match", "--memory", "retained"]
    for shard in ("1/1", "1/2", "2/2"):
        cli("eval", *options, "--shard", shard, "--out", tmp_path / shard)
    joined = json.loads(cli("score", *tmp_path.glob("?/2/results.json"), *few, "--json"))
    assert joined["missing_episodes"] == 0
    assert joined["spl"] == pytest.approx(read(tmp_path / "1/1/metrics.json")["spl"])
    assert "no shard 1/3 of 2 scans" in cli("eval", *options, "--shard", "1/3", status=2)


def test_requests_for_rooms_count_a_toilet_as_a_bathroom(cli, house, tmp_path):
    cli("instructions", "--data", house, "--out", tmp_path / "rooms.json")
    goals = {row["instructions"][0]: row["goals"] for row in read(tmp_path / "rooms.json")}
    assert goals["bathroom, please"] == ["bathroom"]
    assert len(goals) == 3 * 7
