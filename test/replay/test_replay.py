"""Deciding again on our own recordings."""

import tracemalloc
from contextlib import closing
from itertools import count

import pytest

from bags import CONVERSATION, REQUESTS, entries, record, rewritten, without
from fake_server import completion
from support import observation, read
from vln_copilot_ros import Agent
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.core.settings import AskingSettings, CopilotSettings
from vln_copilot_ros.events import Decided
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.messages.encode import policy_info_fields
from vln_copilot_ros.worlds.bags.recorder import EpisodeRecorder
from vln_copilot_ros.worlds.bags.writer import BagWriter


@pytest.fixture
def replay(cli, tmp_path):
    def run(bag, *options):
        cli("replay", bag, "--out", tmp_path / "out", *options)
        return read(tmp_path / "out/metrics.json")

    return run


@pytest.fixture
def bag(house, tmp_path):
    return record(tmp_path / "bag", house)


def test_a_recording_replays_alike_and_other_settings_show_where_they_part(
    cli, replay, bag, tmp_path
):
    same = replay(bag)
    assert (same["episodes"], same["identical"], same["largest_logit_gap"]) == (3, 100, 0)
    assert "open-loop" in same["open_loop"]
    other = replay(bag, "--policy", "default")
    assert (other["decisions"], other["decisions_not_made"]) == (same["decisions"], 0)
    assert other["largest_logit_gap"] > 0
    lines = cli("replay", bag, "--min-confidence", 1, "--out", tmp_path / "strict")
    assert "episode 1: parts at step 5" in lines


def test_corrections_names_and_lists_replay_alike(replay, house, tmp_path):
    record(tmp_path / "yesterday", house, ["explore"], tmp_path)
    with closing(MapStore(tmp_path / "house.sqlite")) as store:
        store.set_name("bedroom", "the den")
        store.set_meaning("the den, then the kitchen, then the loft", "bedroom")
    said = ["yes", "bring me my medicine", "no, I meant the kitchen", "go to the den"]
    said += ["fetch my medication", "the den, then the kitchen, then the loft"]
    report = replay(record(tmp_path / "today", house, said, tmp_path))
    assert (report["episodes"], report["identical"], report["largest_logit_gap"]) == (6, 100, 0)


def test_a_recording_that_starts_at_a_checkpoint_replays_alike(replay, house, tmp_path):
    record(tmp_path / "yesterday", house, ["explore"], tmp_path)
    with MapStore(tmp_path / "house.sqlite") as store:
        for seen in list(store.observations()) * 30:
            store.add_observation(None, seen)
    bag = record(tmp_path / "today", house, REQUESTS, tmp_path)
    assert 0 < sum(entry.topic == "/recollection" for entry in entries(bag)) <= 2 * 6
    report = replay(bag)
    assert (report["episodes"], report["identical"], report["largest_logit_gap"]) == (3, 100, 0)


def test_rules_the_home_and_coming_back_replay_alike(replay, house, tmp_path):
    bag = record(tmp_path / "bag", house, CONVERSATION)
    report = replay(bag)
    assert (report["identical"], report["largest_logit_gap"]) == (100, 0)
    assert replay(without(bag, "/episode_start"))["identical"] < 100


def test_a_question_its_answer_a_stop_and_carrying_on_replay_alike(replay, tmp_path):
    class Flat:
        """Two bedrooms, each 4 m from a hall."""

        places = {"hall": (0, 0, 0), "east": (4, 0, 0), "west": (-4, 0, 0)}  # noqa: RUF012
        place = "hall"

        def look(self, step):
            ways = {
                p: at for p, at in self.places.items() if (p == "hall") != (self.place == "hall")
            }
            caption = "a long hallway" if self.place == "hall" else "a bedroom with a bed"
            return observation(self.place, self.places[self.place], ways, caption)

        def follow(self, decision):
            self.place = decision.target

    def stop(event):
        if isinstance(event, Decided):
            agent.cancel()

    with closing(BagWriter(tmp_path / "bag")) as writer, Agent.load("match") as agent:
        info = policy_info_fields(agent.navigator.policy.info, 15, 0, None)
        agent.subscribe(EpisodeRecorder(writer, info, agent.map, count(1, 0.01).__next__))
        world = Flat()
        said = {"explore": None, "go to the bedroom": None, "the second one": stop}
        said |= {"carry on": None}
        outcomes = [agent.navigate(text, world, on_event=on) for text, on in said.items()]
    assert [outcome.status for outcome in outcomes] == ["arrived", "asked", "stopped", "arrived"]
    report = replay(tmp_path / "bag")
    assert (report["identical"], report["largest_logit_gap"]) == (100, 0)


def test_a_later_format_is_refused(cli, bag, tmp_path):
    _, first, *rest = entries(bag)
    later = rewritten([first._replace(data=b"\0\1\0\0\3\0 and more"), *rest], tmp_path / "later")
    assert "the recording has format 3" in cli("replay", later, status=2)


def test_an_older_map_blocks_and_giving_up_are_all_in_the_bag(replay, house, tmp_path):
    record(tmp_path / "yesterday", house, maps=tmp_path)
    requests = ["find the umbrella", "go to the bathroom", "explore", *REQUESTS]
    bag = record(tmp_path / "today", house, requests, tmp_path, barred={"hall2", "hall3"})
    assert replay(bag)["identical"] == 100
    trace = (tmp_path / "out/recorded.jsonl").read_text()
    assert "gives up" in trace
    assert "ended as 'blocked'" in trace
    lacking = replay(without(bag, "/recollection"))
    assert lacking["decisions_not_made"] == lacking["decisions"]
    assert "the bag lacks observation 0" in (tmp_path / "out/trace.jsonl").read_text()


def test_a_recording_that_was_cut_short_is_replayed_as_far_as_it_goes(replay, bag, tmp_path):
    report = replay(rewritten(entries(bag)[:-3], tmp_path / "short"))
    assert report["identical"] == 100
    assert "ends in the middle of: 1" in report["notes"][0]


def test_recorded_guidance_is_repeated_or_the_copilot_is_asked_again(
    replay, house, server, tmp_path
):
    asking = AskingSettings(guidance="destination", threshold=0, max_questions=1)
    copilot = load_copilot(CopilotSettings(copilot=server.url, cache=False))
    bag = record(tmp_path / "bag", house, copilot=copilot, asking=asking)
    server.answer = lambda body: completion("a bedroom with a bed")
    assert replay(bag)["largest_logit_gap"] == 0
    assert replay(bag, "--copilot", "off")["largest_logit_gap"] > 0
    assert "new questions went unanswered" in replay(bag, "--max-questions", 2)["notes"][0]
    replay(bag, "--copilot", server.url, "--no-cache")
    assert "is a bedroom with a bed" in (tmp_path / "out/trace.jsonl").read_text()


def test_one_of_several_robots_is_chosen_by_its_namespace(cli, replay, bag, tmp_path):
    both = (e._replace(topic=f"/{name}{e.topic}") for e in entries(bag) for name in ("a", "b"))
    fleet = rewritten(both, tmp_path / "fleet")
    assert "episodes: /a, /b" in cli("replay", fleet, status=2)
    assert replay(fleet, "--namespace", "b")["identical"] == 100
    assert "no panoramas" in cli("replay", bag, "--perception", "rerun", status=2)


def test_goals_are_scored_on_the_recorded_map(replay, bag, tmp_path):
    goals = tmp_path / "goals.csv"
    goals.write_text("instruction,x,y\ngo to the bathroom,8,0\ngo to the kitchen,8,0.5\n")
    report = replay(bag, "--goals", goals, "--policy", "match")
    assert (report["sr"], report["spl"], report["ne"], report["places"]) == (50, 50, 4.25, 6)
    assert read(tmp_path / "out/episodes.json")[0]["route"][-1] == [8, 0, 1.5]


def test_a_route_that_does_not_arrive_is_no_success_even_at_the_goal(cli, bag, tmp_path):
    goals = tmp_path / "goals.csv"
    rows = "stop,0,0,0,0\ngo to the bathroom,8,0,0,0\nturn left,4,0,4,0\n"
    goals.write_text(f"instruction,x,y,start_x,start_y\n{rows}")
    printed = cli("replay", bag, "--goals", goals, "--policy", "match", "--out", tmp_path / "out")
    episodes = read(tmp_path / "out/episodes.json")
    endings = [(episode["status"], episode["sr"], episode["path"][-1]) for episode in episodes]
    assert endings == [
        ("stopped", 0, "kitchen"),
        ("arrived", 1, "bathroom"),
        ("declined", 0, "hall2"),
    ]
    assert all(episode["reply"] in printed for episode in episodes)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_recording(replay, house, tmp_path):
    peaks = []
    for laps in (1, 3, 30):
        bag = record(tmp_path / str(laps), house, REQUESTS * laps)
        bag = rewritten(entries(bag), tmp_path / f"plain {laps}", "SQLITE3")
        tracemalloc.start()
        assert replay(bag)["identical"] == 100
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
