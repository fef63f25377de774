"""Close views of objects in a recording."""

from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
from pictured_flat import PicturedFlat

from flat import PLACES, position
from support import observation, read
from vln_copilot_ros import Agent, Captions
from vln_copilot_ros.core.records import Decision, MapSnapshot, Outcome, Scores, Step, View
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.messages.cdr import encode
from vln_copilot_ros.messages.encode import (
    decision_fields,
    observation_fields,
    policy_info_fields,
    step_fields,
)
from vln_copilot_ros.messages.encode_sensors import panorama_fields
from vln_copilot_ros.messages.sensors import read_panorama
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.replay.rerun import _RecordedWorld
from vln_copilot_ros.worlds.bags.recorder import EpisodeRecorder
from vln_copilot_ros.worlds.bags.recording import RecordedEpisode, Recording
from vln_copilot_ros.worlds.bags.writer import BagWriter

STEPS = [Step("episode", number) for number in range(5)]


class SofaCaptioner:
    name = "sofas"
    device = "cpu"

    def caption(self, pictures):
        return Captions(["a sofa"] * len(pictures), "a living room")


def test_a_close_view_is_replayed_only_where_it_was_taken_and_can_be_captioned_again():
    first = observation("hall", caption="a wall", taken_at=1.0)
    close = replace(first, views=(*first.views, View(0, 0, "a bed", taken_at=2.0)))
    pixels = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    panorama = Panorama("hall", first.position, 0.0, (Shot(0, 0, 1, pixels),))
    decision = Decision(STEPS[1], "hall", (), True, Scores(0, {}, 1), object_position=(2, 0, 0))
    with closing(Recording()) as recording:
        for topic, number, fields in (
            ("panorama", 1, panorama_fields(panorama)),
            ("observation", 1, observation_fields(first)),
            ("decision", 1, decision_fields(decision)),
            ("panorama", 2, panorama_fields(replace(panorama, earlier=first))),
            ("observation", 2, observation_fields(close)),
            ("observation", 3, observation_fields(close)),  # An ordinary look recalls the place.
        ):
            fields |= {"step": step_fields(STEPS[number])}
            recording.add(topic, encode(OWN_TOPICS[topic], fields))
        episode = RecordedEpisode("episode", "", "", MapSnapshot("map", 0, 0), "", Outcome())
        world = _RecordedWorld(recording, episode, 0, None)
        assert world.look_again(STEPS[2], "hall") == close
        assert world.look_again(STEPS[2], "kitchen") is None
        assert [world.look_again(step, "hall") for step in STEPS[3:]] == [None, None]

        observe = Observer(CaptionSettings(embedding_model="off"), SofaCaptioner()).observe
        world = _RecordedWorld(recording, episode, 0, lambda m: observe(read_panorama(m)))
        world.look(STEPS[1])
        again = world.look_again(STEPS[2], "hall")
        assert [(v.caption, v.taken_at) for v in again.views] == [("a sofa", 0), ("a sofa", 2)]
        assert world.look(STEPS[3]) == again


def test_finding_one_thing_and_not_another_replays_alike(cli, tmp_path):
    place = next(iter(PLACES))
    x, y, _ = position(place)
    world = PicturedFlat([("a red sofa", place, (x + 1.5, y))], start=place)
    with closing(BagWriter(tmp_path / "bag")) as bag, Agent.load(min_confidence=0.1) as agent:
        info = policy_info_fields(agent.navigator.policy.info, agent.navigator.max_steps, 0.1, None)
        agent.subscribe(EpisodeRecorder(bag, info, agent.map, count(1, 0.01).__next__))
        said = ("explore", "find the red sofa", "find the guitar")
        statuses = [agent.navigate(text, world).status for text in said]
    assert statuses == ["arrived", "arrived", "not_found"]
    assert world.stored[place].views[-1].taken_at
    cli("replay", tmp_path / "bag", "--out", tmp_path / "out")
    assert read(tmp_path / "out/metrics.json")["identical"] == 100
