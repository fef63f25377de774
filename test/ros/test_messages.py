from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate

from support import observation, with_pictures
from vln_copilot_ros import events
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import (
    Box,
    Decision,
    Features,
    Guidance,
    Outcome,
    Scores,
    Sighting,
    Step,
)
from vln_copilot_ros.messages import cdr
from vln_copilot_ros.messages.decode import (
    read_decision,
    read_observation,
    read_outcome,
    read_sighting,
)
from vln_copilot_ros.messages.encode import header_fields, sighting_fields
from vln_copilot_ros.messages.episodes import step_message
from vln_copilot_ros.messages.faults import FAULT_CODES, read_fault
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.nodes.recorder import is_repeat

ROWS = np.random.default_rng(0).random((2, 5), np.float32)
BOXES = (Box("7", 0.1, 0.2, 0.3, 1, "a towel"),)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("features", [None, Features("clip", ROWS[:1], ROWS[1:, :3])])
def test_an_observation_round_trips(features):
    seen = observation(
        "a", (1, 1 / 3, 0), {"b": (0.1, 0, 2)}, "caf\u00e9", boxes=BOXES, features=features
    )
    message = messages.write_observation(seen, msg.Step(), Header())
    assert read_observation(sent(message)) == seen


def test_geometry_embeddings_and_a_warning_round_trip():
    seen = replace(with_pictures(observation("a", (1, 2, 0), {})), warning="the camera is dark")
    received = read_observation(sent(messages.write_observation(seen, msg.Step(), Header())))
    assert (received, received.warning) == (seen, seen.warning)


def test_a_sighting_keeps_its_objects_position():
    sighting = Sighting("a", (1, 2, 0), "the hall", "a sofa", 5, b"jpeg", (3, 4, 0.5))
    assert read_sighting(sent(build(msg.Sighting, sighting_fields(sighting)))) == sighting


def test_a_decision_and_an_outcome_round_trip():
    decision = Decision(Step("e", 2), "a", ("b", "c"), True, Scores(0.1, {"c": 1 / 3}, 0.7, "7"))
    guidance = Guidance("location", "I am here.", "model", 1, True)
    decision = replace(decision, confusion=1.5, guidance=guidance, object_position=(0, 0, 0))
    assert read_decision(sent(messages.write_decision(decision, Header()))) == decision
    outcome = Outcome(("a", "b"), None, 0.7, (guidance, Guidance("choice", failure="late")))
    assert read_outcome(sent(messages.write_outcome(outcome))) == outcome


SEEN = observation(
    "a", (1, 2, 0), {"b": (0, 0, 2)}, boxes=BOXES, features=Features("f", *ROWS[:, None])
)
GUIDANCE = Guidance("location", "I am here.", "model", 1, True)
STEP = Step("e", 2)
EVENTS = [
    events.Observed(STEP, with_pictures(SEEN)),
    events.LookFailed(STEP, errors.HaltedError("the laser is silent")),
    events.Guided(STEP, GUIDANCE),
    events.Decided(
        Decision(STEP, "a", ("b",), True, Scores(0, {"b": 1}, 1), ((0, 0, 0),), 1, 2, GUIDANCE)
    ),
    events.Arrived(STEP, "b"),
    events.MoveFailed(STEP, errors.BlockedError("a door is shut", ("a", "b"))),
]


@pytest.mark.parametrize("event", EVENTS, ids=lambda event: type(event).__name__)
def test_rclpy_and_rosbags_build_the_same_message(event):
    topic, fields = step_message(event)
    fields["header"] = header_fields(12.5, "odom")
    kind = getattr(msg, OWN_TOPICS[topic].rpartition("/")[2])
    from_bag = deserialize_message(cdr.encode(OWN_TOPICS[topic], fields), kind)
    assert from_bag == sent(build(kind, fields)) != kind()


def test_a_format_1_reply_keeps_its_sightings():
    old, kind = cdr._format_1_definitions(), OWN_TOPICS["reply"]
    sightings = [Sighting(place, (1, 2, 0), "the hall", "a sofa", 5, b"jpg") for place in "ab"]
    reply = cdr.decode(kind, cdr.encode(kind, {"sightings": map(sighting_fields, sightings)}))
    data = bytes(old.serialize_cdr(reply, kind))
    assert len(data) < len(cdr.encode(kind, reply))
    assert [*map(read_sighting, cdr.decode(kind, data).sightings)] == sightings


def test_faults_have_the_actions_codes_and_keep_their_kind():
    names = {
        errors.InstructionError: "INVALID_INSTRUCTION",
        errors.CancelledError: "CANCELLED",
        errors.WorldError: "WORLD_FAILED",
        errors.MapError: "MAP_FAILED",
        errors.PolicyError: "POLICY_FAILED",
        errors.NotFoundError: "NOT_FOUND",
        errors.BlockedError: "BLOCKED",
        errors.HaltedError: "HALTED",
        errors.DeclinedError: "DECLINED",
    }
    assert names.keys() == FAULT_CODES.keys()
    for kind, name in names.items():
        fault = sent(messages.write_fault(kind("why")))
        assert fault.code == getattr(Navigate.Result, name)
        assert type(read_fault(fault)) is kind


def test_ragged_features_are_refused():
    features = msg.Features(encoder="clip", view_width=2, views=[1.0])
    with pytest.raises(InputError, match="1 features for 1 rows of 2"):
        read_observation(msg.Observation(views=[msg.View()], features=features))


def test_the_recorder_knows_a_repeat_whatever_its_padding():
    kind = "vln_copilot_interfaces/msg/Place"
    first, other = (serialize_message(msg.Place(step=msg.Step(episode=id))) for id in "AB")
    padding = first.index(b"A\0") + 2
    again = first[:padding] + bytes([first[padding] ^ 1]) + first[padding + 1 :]
    assert is_repeat(kind, again, first)
    assert not is_repeat(kind, other, first)
