"""What a release stored opens whole. `expected.json` holds what that release read from it."""

import hashlib
import shutil
from contextlib import closing

import pytest

from support import ROOT, read
from vln_copilot_ros import MapStore, load_policy
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.reports.trace import EpisodeRecord, PanoramaRecord, Summary, read_trace


@pytest.fixture(
    params=sorted((ROOT / "test/compatibility/releases").iterdir()), ids=lambda p: p.name
)
def release(request, tmp_path):
    """A copy, since opening a map to write may migrate it."""
    return shutil.copytree(request.param, tmp_path / "release")


def stored_observations(release):
    with closing(MapStore(release / "home.sqlite", read_only=True)) as store:
        return list(store.observations())


def summary(seen):
    views = b"".join(view.caption.encode() + view.thumbnail for view in seen.views)
    return {
        "place": seen.place,
        "yaw": seen.yaw,
        "caption": seen.caption,
        "waypoints": [waypoint.place for waypoint in seen.waypoints],
        "boxes": len(seen.boxes),
        "ranges_sum": round(sum(seen.ranges), 6),
        "views_sha256": hashlib.sha256(views).hexdigest(),
    }


@pytest.mark.parametrize("read_only", [True, False])
def test_the_map_opens_whole(release, read_only):
    with closing(MapStore(release / "home.sqlite", read_only=read_only)) as store:
        assert read(release / "expected.json")["map"] == {
            "names": store.names(),
            "taught": store.meanings(),
            "episodes": [
                [e.instruction, e.ending, list(e.outcome.path), len(e.actions)]
                for e in store.episodes()
            ],
            "observations": [*map(summary, store.observations())],
        }


@pytest.mark.parametrize("name", ["bundle", "checkpoint.pt"])
def test_the_weights_give_the_same_logits(release, name):
    policy, topo_map = load_policy(str(release / name)), TopoMap()
    policy.instruct("go to the sink")
    for seen in stored_observations(release):
        topo_map.add(seen)
        policy.observe(seen)
    scores = policy.score(topo_map, [seen.place])
    expected = pytest.approx(read(release / "expected.json")["logits"], abs=1e-3)
    assert {"stop": scores.stop, **scores.places} == expected


def test_the_speaker_speaks(release):
    from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer
    from vln_copilot_ros.policy.speaker.speaker import load_speaker

    speaker, seen = load_speaker(release / "speaker.safetensors"), stored_observations(release)
    route = Route(tuple(observation.place for observation in seen[:3]), 0)
    (sentence,) = speaker.write([RouteFeaturizer(speaker.reader, seen).inputs(route)])
    assert {"go", "to", "the", "sink"} >= set(sentence.lower().replace(".", " ").split()) > set()


@pytest.mark.parametrize(
    ("name", "episodes", "decisions"),
    [("bag", 2, 6), ("dialogue.mcap", 9, 20), ("captions.mcap", 3, None)],
)
def test_the_recordings_replay_with_the_same_decisions(cli, release, name, episodes, decisions):
    policy = ["--policy", release / "default"] if name == "bag" else []
    cli("replay", release / name, *policy, "--out", release / "out")
    report = read(release / "out/metrics.json")
    assert (report["episodes"], report["identical"], report["notes"]) == (episodes, 100, [])
    assert report["decisions"] == (decisions or report["decisions"])


def test_a_replay_says_that_the_shipped_weights_have_changed(cli, release):
    cli("replay", release / "bag", "--out", release / "out")
    report = read(release / "out/metrics.json")
    assert report["decisions"] == 6
    assert report["notes"] == ["the policy default has changed since the recording"]


def test_the_trace_and_the_metrics_open_whole(cli, release):
    lines = (release / "trace.jsonl").read_text().splitlines()
    records = list(read_trace(release / "trace.jsonl"))
    assert len(records) == len(lines)
    assert sum(isinstance(record, PanoramaRecord) for record in records) == 5
    assert [len(r.moves) for r in records if isinstance(r, EpisodeRecord)] == [3, 3]
    (figures,) = (record.figures for record in records if isinstance(record, Summary))
    assert figures.items() <= read(release / "metrics.json").items()
    cli("report", release, "--out", release / "report.html")
    assert "show me where the treadmill is" in (release / "report.html").read_text()
