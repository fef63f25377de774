"""A conversation with real nodes: its statuses and replies, the map's services, and its replay."""

import pytest
from std_msgs.msg import String
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate

from bags import CONVERSATION, entries
from support import SCAN, HouseWorld, read, wait_for
from vln_copilot_ros import Agent, MapStore, RobotClient
from vln_copilot_ros.core.errors import InputError

Result = Navigate.Result


def summarise(outcome):
    seen = [(sighting.place, sighting.room, sighting.caption) for sighting in outcome.sightings]
    return outcome.status, outcome.reply, outcome.room, outcome.path, outcome.pose.position, seen


def test_a_conversation_goes_as_in_one_process_and_replays_alike(cli, graph, house, tmp_path):
    replies = graph.listen(msg.Reply, "reply")
    instructions = graph.node.create_publisher(String, "instruction", 1)
    places = graph.node.create_client(srv.ListPlaces, "map/places")
    recorder = graph.start("recorder", bag=tmp_path / "bag", sensors=False)
    graph.start("topo_map", memory="retained", maps=tmp_path)
    graph.start("policy", policy="match")
    graph.start("sim_bridge", data=house, scan=SCAN, viewpoint="kitchen", await_recorder=True)
    said = [*CONVERSATION, "where did you see the towel?", "what is the weather like?"]
    with Agent.load("match") as agent:
        world = HouseWorld(house, "kitchen")
        expected = [summarise(agent.navigate(text, world)) for text in said]
    assert {status for status, *_ in expected} == {"arrived", "answered", "declined", "stopped"}

    wait_for(lambda: "ready for instructions" in graph.log("sim_bridge"))
    with RobotClient(graph.namespace) as robot:
        robot.wait_until_ready()
        assert [summarise(robot.navigate(text)) for text in said] == expected
        for words in ("a towel", "The Pantry"):
            ((similarity, seen),) = robot.search_map(words)
            assert (seen.place, seen.room, seen.position[0]) == ("bathroom", "the pantry", 8)
            assert 0 < similarity <= 1
        assert robot.search_map("guitar") == []
        with pytest.raises(InputError, match="max_results must be from 1 to 20"):
            robot.search_map("towel", 21)

    codes = {"go to the kitchen": Result.DECLINED, "find the guitar": Result.NOT_FOUND}
    codes |= {"stop": Result.NONE, "where are you?": Result.NONE}
    assert {text: graph.result(graph.send(text)).result.error_code for text in codes} == codes
    listed = graph.ask(places.call_async, srv.ListPlaces.Request(with_rooms=True))
    assert (listed.home, [rule.words for rule in listed.rules]) == ("bedroom", ["the kitchen"])
    assert {"the pantry", "the kitchen"} <= {room.label for room in listed.rooms}

    last = "you may go into the kitchen again"
    instructions.publish(String(data=last))
    wait_for(lambda: replies[-1].instruction == last)
    assert [reply.instruction for reply in replies] == [*said, *codes, last]
    assert f"answered: {replies[-1].reply}" in graph.log("policy")
    with MapStore(tmp_path / f"{SCAN}.sqlite", read_only=True) as store:
        assert not store.rules()
        stored = [episode.outcome for episode in store.episodes()]
    assert [(o.status, o.reply) for o in stored] == [(r.status, r.reply) for r in replies]

    recorder.terminate()
    assert recorder.wait(20) == 0
    topics = {entry.topic.rpartition("/")[2] for entry in entries(tmp_path / "bag")}
    assert topics & {"reply", "episode_start", "move", "instruction"} == {"reply", "episode_start"}
    printed = cli("replay", tmp_path / "bag", "--out", tmp_path / "out")
    assert read(tmp_path / "out/metrics.json")["identical"] == 100, printed


def test_interfaces_that_are_older_than_the_code_are_explained(cli, monkeypatch):
    monkeypatch.delattr(msg, "Reply")
    assert "lacks Reply: rebuild the interfaces" in cli("eval", "--ros", status=2)
