import math
import multiprocessing
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from support import ROOT, observation
from vln_copilot_ros.core.errors import InputError, MapError
from vln_copilot_ros.core.records import Box, Decision, Features, Outcome, Scores, Step, Waypoint
from vln_copilot_ros.memory.store import Action, MapStore, StoredEpisode


def numbered(number):
    """An observation of several pages, which can be told from any other."""
    rng = np.random.default_rng(number)
    features = Features("clip", rng.random((1, 4096), np.float32), rng.random((1, 3), np.float32))
    box = Box("7", 0.1, -0.2, 0.3, 0.4, "a towel")
    caption = f"caf\u00e9 '); DROP TABLE observations; -- {number}"
    return observation(
        f"p{number}",
        (number / 3, 0.1, 0.2),
        {"q": (1, 2, 3)},
        caption,
        boxes=(box,),
        features=features,
    )


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "home.sqlite"
    with closing(MapStore(path)) as store:
        store.begin_episode("e", "label", "go")
        store.add_observation(Step("e", 1), numbered(0))
    return path


def test_a_saved_map_loads_equal(path):
    turned = replace(numbered(0), yaw=math.pi / 7)
    with closing(MapStore(path)) as store:
        for _ in range(2):  # A message may come twice.
            store.add_observation(Step("e", 2), turned)
            store.add_decision(Decision(Step("e", 2), "p0", ("q",), True, Scores(0, {}, 0.5)))
        store.end_episode("e", "stopped", Outcome(("p0", "q"), "7", 0.5))
    with closing(MapStore(path, read_only=True)) as store:
        assert list(store.observations()) == [numbered(0), turned]
        actions, outcome = (Action("p0", ("q",), True, 0.5),), Outcome(("p0", "q"), "7", 0.5)
        assert list(store.episodes()) == [
            StoredEpisode("e", "label", "go", actions, "stopped", outcome)
        ]


def test_format_1_still_opens(tmp_path):
    """The dump is frozen: it stands for the maps that users have."""
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as database:
        database.executescript((ROOT / "test/map_format_1.sql").read_text())
    with closing(MapStore(tmp_path / "old.sqlite")) as store:
        (seen,), (episode,) = store.observations(), store.episodes()
    assert seen.waypoints == (Waypoint("hall", (1, 2, 3), 0),)
    assert (seen.views[0].caption, seen.features.views.tolist()) == ("a kitchen", [[1, 2]])
    assert (episode.instruction, episode.outcome.path) == ("go to the hall", ("kitchen", "hall"))


def write_for_ever(path, pipe):
    store = MapStore(path)
    store.begin_episode("e", "", "go")
    for number in count(store.observation_count()):
        store.add_observation(Step("e", number + 1), numbered(number))
        pipe.send(number + 1)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_fifty_kills_lose_no_committed_observation(tmp_path):
    path, rng, context = (
        tmp_path / "home.sqlite",
        random.Random(0),
        multiprocessing.get_context("fork"),
    )
    committed = 0
    for kill in range(50):
        ours, theirs = context.Pipe(duplex=False)
        writer = context.Process(target=write_for_ever, args=(path, theirs))
        writer.start()
        assert kill % 5 == 0 or ours.poll(30)  # Every fifth kill may strike while the map opens.
        time.sleep(rng.uniform(0, 0.02))
        writer.kill()
        writer.join(30)
        assert writer.exitcode == -signal.SIGKILL
        while ours.poll():
            committed = ours.recv()
        if committed:
            with closing(MapStore(path, read_only=True)) as store:
                kept = list(store.observations())
            assert len(kept) >= committed
            assert kept == [numbered(number) for number in range(len(kept))]
    assert committed >= 40


def assert_refused_and_unharmed(path, cause):
    before = path.read_bytes()
    with pytest.raises(MapError, match=cause):
        MapStore(path)
    assert path.read_bytes() == before


def test_a_second_writer_is_refused_and_a_reader_is_not(path):
    link = path.with_name("link.sqlite")
    link.symlink_to(path)
    with closing(MapStore(path)):
        assert_refused_and_unharmed(path, "already has a writer")
        assert_refused_and_unharmed(link, "already has a writer")
        with closing(MapStore(path, read_only=True)) as reader:
            assert reader.observation_count() == 1


def test_a_newer_format_is_refused(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    assert_refused_and_unharmed(path, "map format 3, and this release reads 1 to 2")


def test_a_file_that_is_no_map_is_refused(tmp_path):
    (tmp_path / "notes").write_text("milk, eggs")
    with closing(sqlite3.connect(tmp_path / "bag.db3")) as database:
        database.execute("CREATE TABLE messages (data)")
    for name in ("notes", "bag.db3"):
        assert_refused_and_unharmed(tmp_path / name, "is not a vln_copilot_ros map")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag.db3", "notes"]


def test_a_truncated_map_is_refused(path):
    path.write_bytes(path.read_bytes()[:-8192])
    assert_refused_and_unharmed(path, "malformed|damaged")


def test_a_full_disk_leaves_the_map_as_it_was_and_can_be_recovered_from(path):
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(MapStore(path)) as store:
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 100, limits[1]))
        try:
            with pytest.raises(MapError, match="Check the free space"):
                store.add_observation(Step("e", 2), numbered(1))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert path.read_bytes() == before
        store.add_observation(Step("e", 2), numbered(1))
        assert store.observation_count() == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"yaw": math.nan}, "not finite"),
        ({"views": ()}, "0 views"),
        ({"waypoints": (Waypoint("q", (0, 0, 0), 5),)}, "view that does not exist"),
        ({"waypoints": (Waypoint("p0", (0, 0, 0), 0),)}, "empty or repeated"),
        ({"boxes": ()}, "box features of shape"),
    ],
)
def test_an_unreadable_observation_is_never_stored(change, cause):
    with closing(MapStore()) as store:
        store.begin_episode("e", "", "go")
        with pytest.raises(InputError, match=cause):
            store.add_observation(Step("e", 1), replace(numbered(0), **change))
        assert store.observation_count() == 0
