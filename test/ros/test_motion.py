"""How soon the robot stops, in real time, and how it gets on with Nav2."""

import signal
import time
from types import SimpleNamespace

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.task import Future
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate, Turn

from fake_base import TURTLEBOT2, FakeBase, Make
from support import observation, wait_for
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.robot.transforms import Pose

Result = Navigate.Result


@pytest.fixture
def robot(graph):
    """Starts the nodes that drive. The test answers each look, with a waypoint 4 m ahead."""

    def start(make=TURTLEBOT2, **motion):
        base = FakeBase(graph.node, make)
        observations = graph.node.create_publisher(msg.Observation, "observation", 1)
        arrivals = graph.listen(msg.Place, "arrival")
        reports = graph.listen(DiagnosticArray, "/diagnostics")

        def answer(look):
            seen = observation("near", (base.pose.x, 0, 0), {"far": (4, 0, 0)})
            if arrivals and arrivals[-1].place == "far":
                seen = observation("far", (4, 0, 0), caption="the far wall")
            header = Header(frame_id="odom")
            observations.publish(messages.write_observation(seen, look.step, header))

        graph.node.create_subscription(msg.Look, "look", answer, 1)
        graph.start("topo_map", building="home")
        nodes = SimpleNamespace(
            base=base,
            policy=graph.start("policy", policy="match", min_confidence=0.5),
            motion=graph.start("motion", **motion),
            watchdog=graph.start("watchdog"),
        )
        wait_for(lambda: any(fact.value == "heard" for r in reports for fact in r.status[0].values))
        return nodes

    return start


class FakeNav2:
    def __init__(self, node, ending):
        self.goals, self.cancelled_at, self._ending = [], [], ending
        self._cancelled = Future(executor=node.executor)
        self.server = ActionServer(
            node, NavigateToPose, "navigate_to_pose", self._execute, cancel_callback=self._cancel
        )

    async def _execute(self, goal):
        self.goals.append(goal.request.pose)
        if self._ending == "canceled":
            await self._cancelled
        getattr(goal, self._ending)()
        return NavigateToPose.Result()

    def _cancel(self, goal):
        self.cancelled_at.append(time.monotonic())
        if not self._cancelled.done():
            self._cancelled.set_result(None)
        return CancelResponse.ACCEPT


def set_off(graph, base):
    goal = graph.send("the far wall")
    wait_for(lambda: base.driving)
    return goal


def assert_stops(base, within_s, name, cause):
    since = time.monotonic()
    cause()
    wait_for(lambda: not any(base.commands[-1][1:]), 5)
    stopped = next(at for at, *velocity in base.commands if at > since and not any(velocity))
    print(f"zero velocity {stopped - since:.3f} s after {name}")
    assert stopped - since < within_s
    time.sleep(0.3)
    assert not any(any(velocity) for at, *velocity in base.commands if at > stopped)


def test_it_halts_for_each_hazard_a_cancel_and_the_stop_service(graph, robot):
    base = robot().base
    stop = graph.node.create_client(Trigger, "stop")
    goal = set_off(graph, base)
    assert_stops(base, 0.2, "a cancel", lambda: graph.ask(goal.cancel_goal_async))
    assert graph.result(goal).result.error_code == Result.CANCELLED
    goal = set_off(graph, base)
    assert_stops(base, 0.2, "stop", lambda: graph.ask(stop.call_async, Trigger.Request()))
    assert graph.result(goal).result.error_msg == "halted by the stop service"
    for hazard, y in (("bump", 0), ("cliff", -1.3), ("wheel drop", 0.9)):
        base.carry_to(Pose(0, y, 0))  # Away from what the robot remembers having felt.
        goal = set_off(graph, base)
        assert_stops(base, 0.2, f"a {hazard}", lambda felt=hazard: base.feel(felt))
        result = graph.result(goal).result
        assert (result.error_code, result.error_msg) == (Result.HALTED, f"halted by a {hazard}")
        if hazard != "wheel drop":
            base.feel(hazard, 0)
    assert "still reports a wheel drop" in graph.result(graph.send("far")).result.error_msg
    assert max(forward for _, forward, _ in base.commands) <= 0.3


@pytest.mark.parametrize(
    ("node", "number", "within_s"),
    [
        ("motion", signal.SIGINT, 0.2),
        ("motion", signal.SIGTERM, 0.2),
        ("policy", signal.SIGINT, 0.2),
        ("policy", signal.SIGKILL, 1),
        ("motion", signal.SIGKILL, 1),
    ],
)
def test_it_stops_when_a_node_ends(graph, robot, node, number, within_s):
    nodes = robot()
    set_off(graph, nodes.base)
    process = getattr(nodes, node)
    assert_stops(
        nodes.base, within_s, f"{number.name} to {node}", lambda: process.send_signal(number)
    )
    assert process.wait(10) == (-number if number == signal.SIGKILL else 0)


def test_it_stops_when_the_laser_dies_and_names_it(graph, robot):
    base = robot(Make(stamped=True), velocity_type="twist_stamped").base
    goal = set_off(graph, base)
    assert_stops(base, 1, "the laser's end", lambda: setattr(base, "laser_on", False))
    assert "halted: the latest of `scan` is" in graph.result(goal).result.error_msg


def test_a_turn_that_outruns_its_episodes_heartbeat_waits_for_it(graph):
    base = FakeBase(graph.node)
    beats = graph.listen(msg.Heartbeat, "motion/heartbeat")
    policy = graph.node.create_publisher(msg.Heartbeat, "policy/heartbeat", 1)
    stop = graph.node.create_client(Trigger, "stop")
    turns = ActionClient(graph.node, Turn, "turn")
    graph.start("motion")
    wait_for(lambda: len(beats) > 10 and turns.server_is_ready() and stop.service_is_ready())

    def turn(episode):
        return graph.ask(turns.send_goal_async, Turn.Goal(episode=episode, yaw=0.5))

    def fault(goal):
        return graph.result(goal).result.fault.message

    stopped = turn("stopped")
    graph.ask(stop.call_async, Trigger.Request())
    assert fault(stopped) == "halted by the stop service"
    assert fault(turn("never named")) == "the policy has left this episode"
    early = turn("early")
    time.sleep(0.3)
    assert not any(any(velocity) for _, *velocity in base.commands)
    graph.node.create_timer(0.1, lambda: policy.publish(msg.Heartbeat(busy=True, episode="early")))
    assert fault(early) == ""
    assert base.pose.yaw == pytest.approx(0.5, abs=0.1)
    turns.destroy()


def test_a_velocity_of_the_wrong_type_is_reported(graph, robot):
    robot(Make("cmd_vel", stamped=True), velocity_topic="cmd_vel")
    message = graph.result(graph.send("the far wall")).result.error_msg
    assert "takes geometry_msgs/msg/TwistStamped: set velocity_type to twist_stamped" in message


@pytest.mark.parametrize(
    ("ending", "code", "cause"),
    [
        ("succeed", Result.NONE, ""),
        ("abort", Result.BLOCKED, "Nav2 found no way to far"),
        ("canceled", Result.WORLD_FAILED, "Nav2 did not reach far within"),
        (None, Result.WORLD_FAILED, "no Nav2 server took a goal on `navigate_to_pose` within 2 s"),
    ],
    ids=["succeeds", "aborts", "hangs", "absent"],
)
def test_nav2(graph, robot, ending, code, cause):
    nav2 = ending and FakeNav2(graph.node, ending)
    driver = "auto" if ending == "succeed" else "nav2"
    base = robot(driver=driver, nav2_timeout_s=2, speed_m_s=0.7, patience_s=0.1).base
    base.carry_to(base.pose._replace(x=3.4))
    result = graph.result(graph.send("the far wall")).result
    assert (result.error_code, result.error_msg[: len(cause)]) == (code, cause)
    assert not any(any(velocity) for _, *velocity in base.commands)
    if nav2:
        assert (nav2.goals[0].header.frame_id, nav2.goals[0].pose.position.x) == ("odom", 4)
    if ending == "canceled":
        wait_for(lambda: nav2.cancelled_at, 2)


def test_the_watchdog_cancels_nav2s_goal_when_motion_is_killed(graph, robot):
    nav2 = FakeNav2(graph.node, "canceled")
    nodes = robot(driver="nav2")
    graph.send("the far wall")
    wait_for(lambda: nav2.goals)
    since = time.monotonic()
    nodes.motion.kill()
    wait_for(lambda: nav2.cancelled_at and nodes.base.commands[-1][0] > since, 5)
    print(f"Nav2's goal cancelled {nav2.cancelled_at[0] - since:.3f} s after SIGKILL to motion")
    assert nav2.cancelled_at[0] - since < 1
