import signal
from contextlib import closing

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Header, String
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate

from support import SCAN, observation, wait_for
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.nodes.conversions import messages

Result = Navigate.Result
BATHROOM = "a bathroom with a toilet"
SLOW_INFERENCE = """
import sys, time
from vln_copilot_ros.core.cancellation import cancel_check
from vln_copilot_ros.policy.match import MatchPolicy
score = MatchPolicy.score
def slowly(*arguments):
    print("thinking", file=sys.stderr, flush=True)
    while not cancel_check()():  # So the cancel can only be answered during inference.
        time.sleep(0.01)
    return score(*arguments)
MatchPolicy.score = slowly
"""
LOST_REPLY = """
import rclpy.action.server
handle = rclpy.action.server._rclpy.ActionServer
send = handle.send_goal_response
def lose(*_):
    handle.send_goal_response = send
handle.send_goal_response = lose
"""


@pytest.fixture
def stand(graph, house, tmp_path):
    """Starts all three nodes, with the agent in the kitchen."""

    def start(prelude=""):
        nodes = [
            graph.start("topo_map", memory="retained", maps=tmp_path),
            graph.start("policy", prelude, policy="match"),
            graph.start("sim_bridge", data=house, scan=SCAN, viewpoint="kitchen"),
        ]
        wait_for(lambda: "ready for instructions" in graph.log("sim_bridge"))
        return nodes

    return start


def endings(path):
    with closing(MapStore(path, read_only=True)) as store:
        return [episode.ending for episode in store.episodes()]


def test_goals_in_a_row_give_feedback_and_results(graph, stand, tmp_path):
    diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
    stand()
    here = "kitchen"
    for _ in range(3):
        feedback = []
        goal = graph.send(BATHROOM, feedback.append)
        # rclpy drops feedback that the result overtakes, so that is asked for afterwards.
        wait_for(lambda got=feedback: got and got[-1].feedback.decision.stop)
        answer = graph.result(goal)
        assert (answer.status, answer.result.error_code) == (
            GoalStatus.STATUS_SUCCEEDED,
            Result.NONE,
        )
        path = answer.result.outcome.path
        assert path[0] == here
        # A decision's feedback is repeated each second.
        routes = {f.feedback.decision.step.number: f.feedback.decision.route for f in feedback}
        assert [place for route in routes.values() for place in route] == path[1:]
        here = path[-1]
    for instruction in (" ", "go " * 2000):
        answer = graph.result(graph.send(instruction))
        assert answer.status == GoalStatus.STATUS_ABORTED
        assert answer.result.error_code == Result.INVALID_INSTRUCTION

    words = graph.node.create_publisher(String, "instruction", 1)
    wait_for(words.get_subscription_count)
    words.publish(String(data="the kitchen"))
    wait_for(lambda: endings(tmp_path / f"{SCAN}.sqlite") == ["stopped"] * 4)
    wait_for(lambda: len({message.status[0].name for message in diagnostics}) >= 3)
    facts = {pair.value for message in diagnostics for pair in message.status[0].values}
    assert {"ONNX Runtime CPUExecutionProvider", "retained"} <= facts


def test_a_cancel_during_slow_inference_is_answered_at_once_and_nothing_moves(
    graph, stand, tmp_path
):
    decisions = graph.listen(msg.Decision, "decision")
    stand(SLOW_INFERENCE)
    goal = graph.send(BATHROOM)
    wait_for(lambda: "thinking" in graph.log("policy"))
    assert graph.ask(goal.cancel_goal_async).goals_canceling
    answer = graph.result(goal)
    assert (answer.status, answer.result.error_code) == (
        GoalStatus.STATUS_CANCELED,
        Result.CANCELLED,
    )
    assert (answer.result.outcome.path, decisions) == (["kitchen"], [])
    assert endings(tmp_path / f"{SCAN}.sqlite") == ["cancelled"]


def test_a_later_goal_replaces_the_earlier_and_a_bad_one_does_not(graph):
    graph.start("topo_map", building="home")
    graph.start("policy", policy="match")
    goals = [graph.send(BATHROOM) for _ in range(3)]
    assert [graph.result(goal).result.error_code for goal in goals[:2]] == [Result.REPLACED] * 2
    assert graph.result(graph.send("")).result.error_code == Result.INVALID_INSTRUCTION
    graph.ask(goals[2].cancel_goal_async)
    assert graph.result(goals[2]).result.error_code == Result.CANCELLED


def test_a_goal_whose_reply_is_lost_runs_once(graph, house, tmp_path):
    graph.start("topo_map", maps=tmp_path)
    graph.start("policy", LOST_REPLY, policy="match")
    bridge = graph.start("sim_bridge", data=house, out=tmp_path, episode_timeout_s=30)
    assert bridge.wait(90) == 0, graph.log("sim_bridge")
    assert endings(tmp_path / f"{SCAN}.sqlite") == ["stopped"] * 2


def test_each_silence_is_named_and_a_stale_reply_is_dropped(graph):
    graph.start("policy", policy="match", look_timeout_s=2, move_timeout_s=1, map_timeout_s=3)

    def failure():
        result = graph.result(graph.send(BATHROOM)).result
        return result.error_code, result.error_msg

    assert failure() == (Result.MAP_FAILED, "topo_map did not answer map/begin_episode within 3 s")
    graph.start("topo_map", building="home")
    observations, lag = graph.node.create_publisher(msg.Observation, "observation", 1), [1]

    def answer(look):
        step = msg.Step(episode=look.step.episode, number=look.step.number - lag[0])
        observations.publish(messages.write_observation(observation("a"), step, Header()))

    graph.node.create_subscription(msg.Look, "look", answer, 1)
    wait_for(lambda: observations.get_subscription_count() == 2)
    assert failure() == (Result.WORLD_FAILED, "nothing came on `observation` within 2 s")
    lag[0] = 0
    assert failure() == (Result.WORLD_FAILED, "nothing came on `arrival` within 1 s")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_goal_and_the_nodes_cleanly(graph, tmp_path, number):
    looks = graph.listen(msg.Look, "look")
    nodes = [
        graph.start("policy", fresh=True, policy="match"),
        graph.start("topo_map", fresh=True, building="home", maps=tmp_path),
    ]
    pending = graph.send(BATHROOM).get_result_async()
    wait_for(lambda: looks)
    for node in nodes:
        node.send_signal(number)
        node.send_signal(number)
        assert node.wait(10) == 0
    wait_for(pending.done)
    assert pending.result().result.error_code == Result.SHUTDOWN
    assert endings(tmp_path / "home.sqlite") == ["cancelled"]


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [
        (
            "policy",
            {"max_step": 3},
            "unknown setting 'max_step'; the settings are policy, provider, window",
        ),
        ("topo_map", {"memory": "kept"}, "memory: Input should be 'fresh', 'retained' or"),
        (
            "sim_bridge",
            {"episode_timeout_s": 0},
            "episode_timeout_s: Input should be greater than 0",
        ),
    ],
)
def test_a_bad_parameter_stops_its_node(graph, node, parameters, cause):
    assert graph.start(node, **parameters).wait(60) == 2
    assert cause in graph.log(node)


def test_a_parameter_that_would_not_take_effect_cannot_be_set(graph):
    graph.start("topo_map")
    client = graph.node.create_client(SetParameters, "topo_map/set_parameters")
    assert client.wait_for_service(60)
    change = Parameter("memory", value="retained").to_parameter_msg()
    (result,) = graph.ask(client.call_async, SetParameters.Request(parameters=[change])).results
    assert (result.successful, result.reason) == (False, "parameters are read once, at start-up")


def test_a_correction_holds_after_a_restart(graph, stand):
    def end_of(words):
        return graph.result(graph.send(words)).result.outcome.path[-1]

    nodes = stand()
    assert [end_of(w) for w in ("go to my den", "no, I meant the bedroom")][-1] == "bedroom"
    for node in nodes:
        node.terminate()
        assert node.wait(10) == 0
    stand()
    assert end_of("Take me to the den, please") == "bedroom"


def test_a_goal_waits_for_the_nodes_that_are_still_starting(graph):
    graph.start("policy", policy="match", await_nodes="topo_map,motion", startup_timeout_s=500)
    graph.start("topo_map", building="home")
    replies = graph.listen(msg.Reply, "reply")
    goal = graph.send("what can you do?")
    beats = graph.listen(msg.Heartbeat, "policy/heartbeat")
    wait_for(lambda: len(beats) > 20)
    assert not replies
    graph.start("motion")
    assert graph.result(goal).result.status == "answered"
