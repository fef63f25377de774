"""RobotClient, and the example that uses it, against real nodes."""

import signal
import subprocess
import sys

import pytest
from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from lockstep import Lockstep
from support import ROOT, SCAN, TO_BATHROOM, observation, wait_for
from vln_copilot_ros import CancelledError, MapStore, RobotClient
from vln_copilot_ros.core.errors import InputError, InstructionError, NotFoundError, WorldError
from vln_copilot_ros.nodes.conversions import messages

EXAMPLES = ROOT / "examples"
EXAMPLE = EXAMPLES / "command_a_robot.py"
BATHROOM = "a bathroom with a toilet"
LOST_REPLY = """
import rclpy.action.server
handle = rclpy.action.server._rclpy.ActionServer
send = handle.send_goal_response
def lose(*_):
    handle.send_goal_response = send
handle.send_goal_response = lose
"""
NEVER_CLOSES = """
import sys
from vln_copilot_ros import RobotClient
RobotClient(sys.argv[1]).send_instruction("find the piano")
"""
SPINS_ITS_OWN_NODE = """
import sys, rclpy
from vln_copilot_ros import RobotClient
rclpy.init()
node = rclpy.create_node("own")
with RobotClient(sys.argv[1]) as robot:
    robot.send_instruction("find the piano")
    node.create_timer(0.01, lambda: print("spinning", flush=True))
    rclpy.spin(node)
"""


def await_cancels(graph, count):
    wait_for(lambda: graph.log("policy").count("ended: the goal was cancelled") == count)


def finish(robot):
    wait_for(robot.is_task_complete)
    return robot.get_result()


@pytest.fixture
def nodes(graph):
    """The parameters of the map and the policy. The test answers looks, with a place 4 m away."""
    observations = graph.node.create_publisher(msg.Observation, "observation", 1)
    seen = observation("near", waypoints={"far": (4, 0, 0)})

    def answer(look):
        observations.publish(messages.write_observation(seen, look.step, Header(frame_id="odom")))

    graph.node.create_subscription(msg.Look, "look", answer, 1)
    return {"topo_map": {"building": "home"}, "policy": {"policy": "match"}}


@pytest.fixture
def policy(graph, nodes):
    """The policy node, in a world that never completes a move."""
    graph.node.create_publisher(msg.Place, "arrival", 1)
    graph.start("topo_map", **nodes["topo_map"])
    return graph.start("policy", **nodes["policy"])


def test_tasks_give_feedback_and_results_although_a_reply_is_lost(graph, house, tmp_path):
    graph.start("topo_map", memory="retained", maps=tmp_path)
    graph.start("policy", LOST_REPLY, policy="match", min_confidence=0.3)
    graph.start("sim_bridge", data=house, scan=SCAN, viewpoint="kitchen")
    with RobotClient(graph.namespace) as robot:
        assert robot.is_task_complete()
        assert (robot.get_feedback(), robot.get_result()) == (None, None)
        robot.wait_until_ready()
        episode = robot.send_instruction(BATHROOM, label="first")
        result = finish(robot)
        assert (result.episode, result.ending, result.error) == (episode, "stopped", None)
        assert (result.outcome.path[0], result.outcome.path[-1]) == ("kitchen", "bathroom")
        assert robot.get_feedback().step.episode == episode

        decisions = []
        outcome = robot.navigate("a kitchen with a stove", on_feedback=decisions.append)
        assert list(outcome.path) == TO_BATHROOM[::-1]
        assert decisions[0].route == outcome.path[1:]
        with pytest.raises(NotFoundError, match=r"no place fits|found no guitar"):
            robot.navigate("find the guitar")
        assert robot.get_result().ending == "not found"

    command = [sys.executable, EXAMPLE, BATHROOM, "--namespace", graph.namespace]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "Arrived at bathroom, with confidence" in printed.stdout
    with MapStore(tmp_path / f"{SCAN}.sqlite", read_only=True) as store:
        first, *others = store.episodes()
    assert (first.id, first.label, len(others)) == (episode, "first", 3)


def test_every_way_of_leaving_a_task_ends_it(graph, policy):
    def interrupt(decision):
        raise KeyboardInterrupt

    with RobotClient(graph.namespace) as robot, RobotClient(graph.namespace) as other:
        robot.wait_until_ready()
        robot.send_instruction("find the piano")
        assert wait_for(robot.get_feedback).route == ("far",)
        with pytest.raises(InstructionError, match="empty"):
            robot.navigate(" ")
        assert not robot.is_task_complete()
        robot.cancel_task()
        result = finish(robot)
        assert (result.ending, result.outcome.path) == ("cancelled", ("near",))
        assert isinstance(result.error, CancelledError)

        with pytest.raises(KeyboardInterrupt):
            robot.navigate("find the piano", on_feedback=interrupt)
        assert finish(robot).ending == "cancelled"
        with pytest.raises(WorldError, match=r"did not end within 0\.2 s"):
            robot.navigate("find the piano", timeout_s=0.2)
        assert finish(robot).ending == "cancelled"
        with pytest.raises(CancelledError, match="replaced"):
            robot.navigate(
                "find the piano", on_feedback=lambda _: other.send_instruction("find the piano")
            )
        wait_for(other.get_feedback)

    await_cancels(graph, 4)  # The last is that of closing `other`.
    with pytest.raises(WorldError, match="the client is closed"):
        robot.send_instruction("find the piano")
    robot.close()


@pytest.mark.safety
def test_a_program_that_ends_or_is_signalled_leaves_no_task_running(graph, policy):
    wait_for(graph.has_heard_policy)
    subprocess.run([sys.executable, "-c", NEVER_CLOSES, graph.namespace], timeout=120, check=True)
    await_cancels(graph, 1)

    programs = [
        (["-c", SPINS_ITS_OWN_NODE], signal.SIGINT, "spinning"),
        (["-c", SPINS_ITS_OWN_NODE], signal.SIGTERM, "spinning"),
        ([EXAMPLE, "find the piano", "--namespace"], signal.SIGTERM, "step 1: heading for far"),
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    for count, (arguments, number, first_line) in enumerate(programs, start=2):
        with subprocess.Popen([sys.executable, *arguments, graph.namespace], **pipes) as program:
            try:
                assert first_line in program.stdout.readline()
                program.send_signal(number)
                _, errors = program.communicate(timeout=120)
            finally:
                program.kill()
        assert "WorldError" not in errors
        assert "Exception in thread" not in errors
        await_cancels(graph, count)


def test_a_task_fails_if_the_policy_node_dies(graph, policy):
    robot = RobotClient(graph.namespace, timeout_s=5)
    robot.wait_until_ready()
    robot.send_instruction("find the piano")
    policy.kill()
    result = finish(robot)
    assert result.ending == "failed"
    assert "has not worked on the task for 5 s" in str(result.error)
    with pytest.raises(WorldError, match="did not confirm the cancel"):
        robot.close()


@pytest.mark.safety
def test_stop_halts_a_robot_that_someone_else_sent_off(graph, nodes):
    robot = Lockstep(graph)
    for name, parameters in (nodes | {"motion": {}}).items():
        robot.start(name, **parameters)
    with RobotClient(graph.namespace) as client:
        goal = robot.send("find the piano")
        robot.run_until(lambda: robot.base.driving)
        robot.assert_stops(client.stop)
    assert robot.result(goal).error_msg == "halted by the stop service"


def test_each_wait_for_an_absent_robot_ends_and_says_what_is_missing(graph):
    with RobotClient(graph.namespace, timeout_s=0.2) as robot:
        with pytest.raises(WorldError, match=f"{graph.namespace} .* a policy node, .* an open map"):
            robot.wait_until_ready(0.2)
        with pytest.raises(WorldError, match="no policy node offered `navigate`"):
            robot.navigate("find the piano")
        with pytest.raises(WorldError, match="no `motion` node answered `stop`"):
            robot.stop()
        for label in (7, "\udcff"):
            with pytest.raises(InputError, match="the label"):
                robot.send_instruction("find the piano", label=label)
    with pytest.raises(InputError, match="Invalid namespace"):
        RobotClient("my robot")
    for timeout_s in (0, -1, float("nan"), float("inf"), None):
        with pytest.raises(InputError, match="timeout_s must be above 0"):
            RobotClient(graph.namespace, timeout_s=timeout_s)
