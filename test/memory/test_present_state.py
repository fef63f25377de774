"""What a map holds now: replaced panoramas, moved places, and a history that is not read again."""

import math
import random
import time
import tracemalloc
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from support import observation, with_pictures
from vln_copilot_ros import Agent
from vln_copilot_ros.core.errors import InputError, MapError
from vln_copilot_ros.core.records import Box, Step, View, ViewEmbeddings
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory._store import observations as stored
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.places import PlaceIndex
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.robot.place_sensor import place_id

AT = {place: (2.0 * x, 0.0, 0.0) for x, place in enumerate("abcdefgh")}


def visits(count, seed=0):
    """Looks from six places in a row, which see their neighbours only at times. g and h are not."""
    rng = random.Random(seed)
    for _ in range(count):
        here = rng.choice("abcdef")
        near = {p: at for p, at in AT.items() if 0 < math.dist(at, AT[here]) < 5}
        seen = {place: at for place, at in near.items() if rng.random() < 0.5}
        yield replace(observation(here, AT[here], seen, f"a {here}"), yaw=rng.random())


@pytest.fixture
def memory():
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("home")
        yield memory


def add(memory, observations):
    for seen in observations:
        memory.store.add_observation(None, seen)


def graph(observations):
    """All that a map, its list of places and a policy take from observations."""
    topo_map, index, latest = TopoMap(), PlaceIndex("", 0), {}
    for seen in observations:
        topo_map.add(seen)
        index.extend([seen])
        latest[seen.place] = seen
    places = [replace(place, observation=0) for place in index.places({})]
    return places, latest, topo_map.positions.tolist(), sorted(topo_map.edges_at(AT))


def recalled(memory, episode):
    snapshot = memory.begin_episode(episode, "", "go")
    return list(memory.observations(snapshot.first, snapshot.end))


@pytest.mark.parametrize("seed", range(3))
def test_a_long_history_is_kept_and_its_present_state_alone_is_read(memory, seed):
    history = list(visits(400, seed))
    add(memory, history)
    with patch.object(stored, "read_row", wraps=stored.read_row) as read:
        places = memory.directory().places
        assert MapOverview(memory.store).places == {place.id: place for place in places}
        start = recalled(memory, "e")
    assert len(start) <= 6 + 6 + 12  # The first and the latest of each place, and one an edge.
    assert read.call_count == 3 * len(start)
    assert graph(start) == graph(history)
    assert list(memory.store.observations(0, 400)) == history
    for place in memory.directory().places[:2]:
        if place.stood_on:
            assert memory.observation(place.observation) == graph(history)[1][place.id]


def test_a_working_agent_is_not_made_to_read_the_map_again_until_it_has_rested(memory):
    assert recalled(memory, "first") == []
    add(memory, visits(400))
    memory._renew_checkpoint_if_idle()
    assert len(recalled(memory, "soon")) == 400
    with patch("time.time", return_value=time.time() + 7200):
        memory._renew_checkpoint_if_idle()
        assert len(recalled(memory, "later")) < 30


def test_an_agent_starts_from_the_checkpoint(memory):
    class World:
        def look(self, step):
            return observation("a", AT["a"], {"b": AT["b"]}, "a hallway")

        def follow(self, decision): ...

    add(memory, [observation("z", (0, 2, 0), {"a": AT["a"]}, "a kitchen with a stove")])
    add(memory, visits(400))
    outcome = Agent.load("match", memory=memory).navigate("where is the kitchen?", World())
    assert (outcome.status, outcome.sightings[0].caption) == ("answered", "a kitchen with a stove")
    assert memory.begin_episode("next", "", "go").first == 401


@pytest.mark.parametrize("place", ["a", "f", "g"])
def test_forgetting_equals_never_having_seen(memory, place):
    history = list(visits(400))
    add(memory, history)
    recalled(memory, "before")
    memory.store.set_learnt("prior", b"a")
    memory.forget_place(place)
    rest = [
        replace(seen, waypoints=tuple(w for w in seen.waypoints if w.place != place))
        for seen in history
        if seen.place != place
    ]
    assert list(memory.store.observations(0, len(rest))) == rest
    assert graph(recalled(memory, "after")) == graph(rest)
    assert graph(seen for _, seen in memory.store.current_observations()) == graph(rest)
    assert memory.store.learnt("prior") == b""
    add(memory, history[:20])
    assert graph(recalled(memory, "again")) == graph(rest + history[:20])


def test_forgetting_holds_one_panorama_at_a_time_and_leaves_no_trace(tmp_path):
    rng = random.Random(0)
    secret = with_pictures(observation("a", AT["a"], {"b": AT["b"]}, "a diary"))
    with MapStore(tmp_path / "home.sqlite") as store:
        store._database.execute("PRAGMA synchronous = OFF")
        store.add_observation(None, secret)
        for _ in range(100):
            views = (View(0, 0, "a hall", rng.randbytes(60_000)),)
            store.add_observation(
                None, replace(observation("b", AT["b"], {"a": AT["a"]}), views=views)
            )
        tracemalloc.start()
        store.forget("a")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 1_000_000  # The thumbnails take 6 MB.
    data = store.path.read_bytes()
    assert b"diary" not in data
    assert secret.embeddings.vectors.tobytes() not in data


def test_a_newer_panorama_replaces_the_older_and_its_embeddings(tmp_path):
    older, newer = (with_pictures(observation("a"), seed) for seed in (1, 2))
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("home", tmp_path / "home.sqlite")
        add(memory, [older, newer, newer])
        assert [seen.embeddings for seen in recalled(memory, "e")] == [None, None, newer.embeddings]
    with MapStore(tmp_path / "home.sqlite", read_only=True) as store:
        assert list(store.observations()) == [replace(older, embeddings=None), newer, newer]
        assert list(store.current_observations(1)) == [(2, newer)]


def test_a_checkpoint_keeps_the_latest_embeddings(memory):
    older, newer = (with_pictures(observation("a"), seed) for seed in (1, 2))
    add(memory, [older, *[newer] * 300])
    assert recalled(memory, "e") == [replace(older, embeddings=None), newer]


@pytest.mark.parametrize(
    ("encoder", "vectors", "cause"),
    [
        ("e", np.zeros((2, 1, 8), np.int8), r"int8 of shape \(1, regions, width\)"),
        ("e", np.zeros((1, 1, 8)), "float64 embeddings"),
        ("e", np.zeros((1, 0, 8), np.int8), "0 bytes of embeddings"),
        ("", np.zeros((1, 1, 8), np.int8), "encoder needs a name"),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(memory, encoder, vectors, cause):
    add(memory, [observation("a")])
    with pytest.raises(InputError, match=cause):
        memory.store.set_embeddings("a", ViewEmbeddings(encoder, vectors))
    assert memory.observation(0).embeddings is None


def test_all_that_was_seen_from_a_place_moves_with_it(memory):
    ranges = (3.0,) + (0.0,) * 359
    waypoints = {"b": (3, 0, 0), "frontier": (1, 2, 0)}
    boxes = (Box("7", 0.5, 0, 1, 1, "a towel"),)
    seen = with_pictures(observation("a", (1, 0, 0), waypoints, ranges=ranges, boxes=boxes))
    add(memory, [seen, observation("b", (3, 0, 0), {"a": (1, 0, 0)})])
    old_id = memory.store.id
    memory.store.move_places({"a": ((1, 1, 0), math.pi / 2)})

    a, b = memory.store.observations()
    assert (a.position, b.position, b.waypoints[0].position) == ((1, 1, 0), (3, 0, 0), (1, 1, 0))
    assert np.allclose([w.position for w in a.waypoints], [(3, 0, 0), (-1, 1, 0)])
    assert np.allclose([a.yaw, a.views[0].yaw, a.boxes[0].yaw - 0.5], math.pi / 2)
    assert np.allclose(a.views[0].geometry.offset, (0, 0.1, 0.6))
    assert (a.ranges[90], sum(a.ranges), a.embeddings) == (3, 3, seen.embeddings)
    assert memory.directory().map_id != old_id
    assert memory.directory().places[0].position == (1, 1, 0)

    add(memory, [a])  # What is seen after a move is in the new frame already.
    assert memory.observation(2) == a
    assert memory.store._rows("SELECT count(*) FROM panoramas") == [(2,)]
    memory.store.move_places({"a": ((1, 0, 0), -math.pi / 2)})
    for back in (memory.observation(0), memory.observation(2)):
        assert (back.position, back.ranges) == (seen.position, ranges)
        assert np.allclose([w.position for w in back.waypoints], [*waypoints.values()])


def test_moves_that_were_worked_out_for_an_earlier_map_are_refused(memory):
    add(memory, [observation("a")])
    old_id = memory.map_id()
    memory.move_places(old_id, {"a": ((1, 0, 0), 0)})
    with pytest.raises(MapError, match="none moved"):
        memory.move_places(old_id, {"a": ((2, 0, 0), 0)})
    assert memory.directory().places[0].position == (1, 0, 0)


@pytest.mark.parametrize(
    ("move", "cause"),
    [({"z": ((0, 0, 0), 0)}, "no place 'z'"), ({"a": ((0, math.nan, 0), 0)}, "finite")],
)
def test_a_wrong_move_moves_nothing(memory, move, cause):
    add(memory, [observation("a"), observation("b")])
    before = memory.directory()
    with pytest.raises(MapError, match=cause):
        memory.store.move_places({"b": ((5, 5, 0), 0)} | move)
    assert memory.directory() == before


def test_a_new_place_does_not_take_the_id_of_one_that_has_moved_away():
    taken = []
    for _ in range(3):
        taken.append(place_id(1, -2, taken))
    assert len(set(taken)) == 3


def test_what_a_reranker_has_learnt_outlives_the_process(tmp_path):
    with MapStore(tmp_path / "home.sqlite") as store:
        store.set_learnt("prior", b"older")
        store.set_learnt("prior", b"\0newer")
    with MapStore(tmp_path / "home.sqlite", read_only=True) as store:
        assert (store.learnt("prior"), store.learnt("other")) == (b"\0newer", b"")


def test_episodes_are_listed_across_pages():
    with MapStore() as store:
        for number in range(150):
            for _ in range(2):
                store.begin_episode(str(number), "", "go")
                store.add_observation(Step(str(number), 1), observation("a"))
        assert (store.episode_count(), store.observation_count()) == (150, 150)
        assert [int(episode.id) for episode in store.episodes(3)] == [*range(3, 150)]
