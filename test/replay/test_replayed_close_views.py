"""Close views of objects in a recording."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from support import observation
from vln_copilot_ros import Captions
from vln_copilot_ros.core.records import Decision, MapSnapshot, Outcome, Scores, Step, View
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.messages.cdr import encode
from vln_copilot_ros.messages.encode import decision_fields, observation_fields, step_fields
from vln_copilot_ros.messages.encode_sensors import panorama_fields
from vln_copilot_ros.messages.sensors import read_panorama
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.replay.rerun import _RecordedWorld
from vln_copilot_ros.worlds.bags.recording import RecordedEpisode, Recording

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
