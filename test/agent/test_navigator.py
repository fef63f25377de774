from contextlib import closing

import pytest

from support import SCAN, TO_BATHROOM
from vln_copilot_ros.core.errors import InstructionError, MapError, WorldError
from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator, choose
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

BATHROOM = "a bathroom with a toilet"


@pytest.fixture
def world(folder):
    observations = load_observations(folder, SCAN, ObservationSpec())
    return lambda start: MatterportWorld(observations, start, 0)


def navigator(policy="match", max_steps=15, **settings):
    memory = LocalMemory(MapSettings(**settings))
    memory.open(SCAN)
    return Navigator(load_policy(policy), memory, max_steps)


def test_the_agent_returns_to_where_stopping_looked_best():
    scored = {"a": Scores(0, {"b": 1}, 0.4), "b": Scores(0, {"c": 1, "d": 2}, 0.1)}
    assert choose(scored, "b", last=False) == ("d", False)
    assert choose(scored, "b", last=True) == ("a", True)
    assert choose(scored | {"c": Scores(0, {}, 0.2)}, "c", last=False) == ("a", True)


@pytest.mark.parametrize("policy", ["match", "default"])
def test_a_place_with_no_way_out_ends_the_episode(world, policy):
    assert navigator(policy).navigate(BATHROOM, world("shed")).path == ("shed",)


def test_the_last_decision_explores_no_further(world):
    assert navigator(max_steps=1).navigate(BATHROOM, world("kitchen")).path == ("kitchen",)


def test_a_fresh_map_forgets_but_the_memory_bank_does_not(world):
    agent = navigator(memory="fresh")
    first = agent.navigate(BATHROOM, world("kitchen"), "first")
    agent.navigate(BATHROOM, world("shed"), "second")
    assert agent.map.places == ["shed"]
    stored = list(agent.memory.store.episodes())
    assert [(e.label, e.ending) for e in stored] == [("first", "stopped"), ("second", "stopped")]
    assert stored[0].outcome == first
    assert first.path[1:] == tuple(place for action in stored[0].actions for place in action.route)


def test_a_map_outlives_its_process_and_its_policy(world, tmp_path):
    agent = navigator("default", memory="retained", maps=tmp_path)
    with closing(agent.memory):
        for start in TO_BATHROOM:
            agent.navigate(BATHROOM, world(start))
    agent = navigator("match", memory="retained", maps=tmp_path)
    with closing(agent.memory):
        agent.navigate(BATHROOM, world("kitchen"))
        *_, episode = agent.memory.store.episodes()
    assert episode.actions[0].route == tuple(TO_BATHROOM[1:])


def test_a_failed_move_keeps_what_was_seen(world):
    class Stuck:
        look = world("kitchen").look

        def follow(self, decision):
            raise WorldError("the door is shut")

    agent = navigator(memory="retained")
    with pytest.raises(WorldError, match="door is shut"):
        agent.navigate(BATHROOM, Stuck())
    (episode,) = agent.memory.store.episodes()
    assert (episode.ending, episode.outcome.path) == ("failed", ("kitchen",))
    assert agent.memory.store.observation_count() == 1


@pytest.mark.parametrize(("text", "cause"), [(" \n", "empty"), ("go " * 2000, "limit is 4,000")])
def test_bad_instructions_are_refused(world, text, cause):
    with pytest.raises(InstructionError, match=cause):
        navigator().navigate(text, world("kitchen"))


def test_a_buildings_name_is_never_a_path(tmp_path):
    with pytest.raises(MapError, match="cannot name a map"):
        LocalMemory(MapSettings(maps=tmp_path)).open("../elsewhere")
