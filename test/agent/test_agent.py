"""The agent: loading, events and cancelling."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import vln_copilot_ros
from support import TO_BATHROOM, HouseWorld, wait_for
from vln_copilot_ros import Agent, MapStore, events
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.recall import FixedMemory

BATHROOM = "go to a bathroom with a toilet"


@pytest.fixture
def agent():
    with Agent.load("match") as loaded:
        yield loaded


def kinds(heard):
    return [type(event).__name__ for event in heard]


def test_every_exported_name_resolves_and_has_a_docstring():
    for name in vln_copilot_ros.__all__:
        assert not getattr(vln_copilot_ros, name).__doc__.startswith(f"{name}(")
    assert set(vln_copilot_ros.__all__) <= set(dir(vln_copilot_ros))


def test_the_package_imports_with_no_library_and_the_agent_with_no_heavy_one():
    code = """import sys, vln_copilot_ros
assert not {"numpy", "pydantic"} & sys.modules.keys()
vln_copilot_ros.Agent.load().close()
assert not {"torch", "rclpy", "cv2", "mujoco"} & sys.modules.keys()"""
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 0


def test_an_episode_is_one_stream_of_events(agent, house):
    heard, always = [], []
    agent.subscribe(always.append)
    outcome = agent.navigate(BATHROOM, HouseWorld(house, "kitchen"), on_event=heard.append)
    first, *steps, last = heard
    assert (first.instruction, last.ending, last.outcome) == (BATHROOM, "stopped", outcome)
    assert kinds(steps) == ["Observed", "Decided", "Arrived"] * (len(steps) // 3)
    assert steps[-1].place == outcome.path[-1] == "bathroom"
    assert all(0 < len(str(event)) < 100 for event in heard)
    assert always == heard


def test_a_blocked_move_and_the_failure_are_events(agent, house):
    agent.navigate("explore", HouseWorld(house, "kitchen"))
    heard, world = [], HouseWorld(house, "kitchen", barred={"hall2", "hall3"})
    with pytest.raises(errors.BlockedError) as raised:
        agent.navigate(BATHROOM, world, on_event=heard.append, check=True)
    assert (agent.outcome.status, agent.outcome.reply) == (
        "failed",
        "I could not do that: a door is shut.",
    )
    assert kinds(heard)[-3:] == ["MoveFailed", "Observed", "EpisodeEnded"]
    assert (heard[-1].ending, heard[-1].error) == ("blocked", raised.value)


def test_each_answer_of_the_copilot_is_an_event(house, server):
    heard, asking = [], AskingSettings(guidance="observations", threshold=0, max_questions=1)
    with Agent.load("match", copilot=server.url, asking=asking) as agent:
        outcome = agent.navigate("I'm thirsty", HouseWorld(house, "hall2"), on_event=heard.append)
    guided = [event for event in heard if isinstance(event, events.Guided)]
    assert guided[0].step.number == 0
    assert tuple(event.guidance for event in guided) == outcome.guidance


def test_a_cancel_ends_the_episode_before_its_next_move_and_spares_the_next(agent, house):
    def cancel_at_the_second_decision(event):
        if isinstance(event, events.Decided) and event.decision.step.number == 2:
            agent.cancel()

    world = HouseWorld(house, "kitchen")
    outcome = agent.navigate(BATHROOM, world, on_event=cancel_at_the_second_decision)
    assert outcome.status == "stopped"
    assert agent.outcome.path == ("kitchen", world.place) == tuple(TO_BATHROOM[:2])
    agent.cancel()
    assert agent.navigate(BATHROOM, world).path[-1] == "bathroom"
    assert [episode.ending for episode in agent.map.store.episodes()] == ["cancelled", "stopped"]


def test_a_later_instruction_replaces_one_that_is_moving(agent, house):
    moving = Event()

    class Slow(HouseWorld):
        def follow(self, decision):
            moving.set()
            wait_for(raise_if_cancelled)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(agent.navigate, BATHROOM, Slow(house, "kitchen"))
        assert moving.wait(60)
        with pytest.raises(errors.InstructionError):
            agent.submit(" ")
        assert not first.done()
        assert agent.navigate(BATHROOM, HouseWorld(house, "hall3")).path[-1] == "bathroom"
    assert first.result().reply == "I have stopped, for a later instruction."


def test_an_instruction_that_is_replaced_while_it_waits_never_starts(agent, house):
    waiting = agent.submit(BATHROOM)
    agent.submit("explore")
    with pytest.raises(errors.CancelledError, match="replaced"):
        agent.run(waiting, HouseWorld(house, "kitchen"), check=True)
    assert not list(agent.map.store.episodes())


def test_an_error_in_a_listener_still_closes_the_episode(agent, house):
    def broken(event):
        if isinstance(event, events.Decided):
            raise ZeroDivisionError

    world = HouseWorld(house, "kitchen")
    with pytest.raises(ZeroDivisionError):
        agent.navigate(BATHROOM, world, on_event=broken)
    assert world.place == "kitchen"
    assert [episode.ending for episode in agent.map.store.episodes()] == ["failed"]


def test_a_map_file_is_kept_and_is_free_once_the_agent_is_closed(house, tmp_path):
    file = tmp_path / "home.sqlite"
    with Agent.load("match", map=str(file)) as agent:
        agent.navigate("explore", HouseWorld(house, "kitchen"))
        agent.map.name_place("bedroom", "the den")
    with Agent.load("default", map=file) as agent:
        assert agent.navigate("the den", HouseWorld(house, "hall2")).path == ("hall2", "bedroom")
    store = MapStore(file)
    assert store.names() == {"bedroom": "the den"}
    store.close()


def test_adapt_auto_reranks_the_policy(house):
    with Agent.load(adapt="auto") as adapting, Agent.load() as plain:
        last = []
        for agent in (adapting, plain):
            agent.navigate("explore", HouseWorld(house, "kitchen"))
            heard = []
            for _ in range(2):
                agent.navigate(
                    "go to the bathroom and bring me the towel that hangs by the toilet",
                    HouseWorld(house, "kitchen"),
                    on_event=heard.append,
                )
            last.append(next(e for e in reversed(heard) if isinstance(e, events.Decided)).decision)
    assert last[0].scores != last[1].scores
    with Agent.load(adapt="auto") as agent:  # A scripted walk, which the reranker meets at its end.
        agent.navigate("explore", HouseWorld(house, "kitchen"))
        assert agent.navigate(BATHROOM, HouseWorld(house, "kitchen")).path[-1] == "bathroom"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"policy": "absent"}, "there is no policy"),
        ({"max_steps": 0}, "max_steps"),
        ({"min_confidence": 2}, "min_confidence"),
        ({"adapt": "tent"}, "'none' or 'auto'"),
        ({"copilot": "ftp://localhost"}, "URL"),
        ({"map": "a.sqlite", "memory": FixedMemory()}, "not both"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(errors.VlnError, match=cause):
        Agent.load(**{"policy": "match"} | arguments)


def test_an_episode_that_is_cancelled_while_the_map_begins_it_is_stored_as_cancelled(
    agent, house, monkeypatch
):
    begin_episode = agent.map.begin_episode

    def begin_and_notice_a_cancel(*arguments):
        begin_episode(*arguments)
        raise errors.CancelledError("the goal was cancelled")

    monkeypatch.setattr(agent.map, "begin_episode", begin_and_notice_a_cancel)
    with pytest.raises(errors.CancelledError):
        agent.navigate("go to the bathroom", HouseWorld(house, "kitchen"), check=True)
    assert [episode.ending for episode in agent.map.store.episodes()] == ["cancelled"]
