"""How soon the robot stops, in ticks of simulated time."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Navigate, Turn

import box_room
from driving import SILENCE_TICKS, listen_to_watchdog, set_off
from fake_base import FakeBase, Make
from lockstep import Lockstep
from support import wait_for
from vln_copilot_ros.robot.transforms import Pose

pytestmark = pytest.mark.safety

Result = Navigate.Result
SIGNAL_DURING_ANOTHER = """
import signal
from vln_copilot_ros.nodes.common import base
serve = base.serve
def signal_and_serve(makers, stopping):
    with stopping._cond:  # As while the handler of an earlier signal sets the event.
        signal.raise_signal(signal.SIGTERM)
    serve(makers, stopping)
base.serve = signal_and_serve
"""


def test_it_halts_at_once_for_each_hazard_a_cancel_and_each_kind_of_stop(graph, start_robot):
    instructions = graph.node.create_publisher(String, "instruction", 1)
    stop = graph.node.create_client(Trigger, "stop")
    robot = start_robot()
    base = robot.base
    goal = set_off(robot)
    robot.assert_stops(lambda: graph.ask(goal.cancel_goal_async))
    assert robot.result(goal).error_code == Result.CANCELLED
    goal = set_off(robot)
    robot.assert_stops(lambda: graph.ask(stop.call_async, Trigger.Request()))
    result = robot.result(goal)
    assert (result.error_code, result.status) == (Result.HALTED, "stopped")
    assert result.error_msg == "halted by the stop service"
    for say_stop in (
        lambda: instructions.publish(String(data="Stop!")),
        lambda: graph.send("wait"),
    ):
        robot.carry_to(Pose(0, 0, 0))
        goal = set_off(robot)
        robot.assert_stops(say_stop)
        result = robot.result(goal)
        assert (result.error_code, result.status) == (Result.STOPPED, "stopped")
    for hazard, y in (("bump", 0), ("cliff", -1.3), ("wheel drop", 0.9)):
        robot.carry_to(Pose(0, y, 0))  # Away from what the robot remembers having felt.
        goal = set_off(robot)
        robot.assert_stops(lambda felt=hazard: base.feel(felt))
        result = robot.result(goal)
        assert (result.error_code, result.error_msg) == (Result.HALTED, f"halted by a {hazard}")
        if hazard != "wheel drop":
            base.feel(hazard, 0)
    since = len(base.commands)
    assert "still reports a wheel drop" in robot.result(robot.send("find the piano")).error_msg
    assert not base.moved(since)
    assert max(forward for forward, _ in base.commands) <= 0.3


def test_moves_are_driven_once_and_checked_and_a_route_counts_down(graph, start_robot):
    moves = graph.listen(msg.Move, "move")
    results = graph.listen(msg.MoveResult, "move_result")
    repeats = graph.node.create_publisher(msg.Move, "move", 1)
    robot = start_robot(patience_s=0.1)
    feedback = []
    goal = robot.send("find the piano", feedback.append)
    robot.run_until(lambda: feedback and feedback[-1].feedback.distance_left_m < 3.5)
    assert feedback[0].feedback.distance_left_m == pytest.approx(4, abs=0.1)
    robot.assert_stops(lambda: graph.ask(goal.cancel_goal_async))

    robot.carry_to(Pose(0, 0.7, 0))
    result = robot.result(robot.send("turn left"))
    assert (result.status, result.pose.header.frame_id) == ("arrived", "odom")
    assert result.pose.pose.position.y == pytest.approx(0.7)
    assert robot.base.pose.yaw == pytest.approx(1.57, abs=0.1)
    robot.advance(8)
    since, answers = len(robot.base.commands), len(results)
    robot.run_until(lambda: repeats.publish(moves[0]) or results[answers:])
    robot.advance(3)
    assert not robot.base.moved(since)

    result = robot.result(robot.send("go forward two metres"))  # The wall is at y = 1.5.
    assert result.error_code == Result.BLOCKED
    assert 1 < robot.base.pose.y < 1.25


@pytest.mark.parametrize(
    ("node", "number", "within_ticks"),
    [
        ("motion", signal.SIGINT, 0),
        ("motion", signal.SIGTERM, 0),
        ("policy", signal.SIGINT, 0),
        ("policy", signal.SIGKILL, SILENCE_TICKS),
        ("motion", signal.SIGKILL, SILENCE_TICKS),
    ],
)
def test_it_stops_when_a_node_ends(start_robot, node, number, within_ticks):
    robot = start_robot(fresh=node == "motion" and number != signal.SIGKILL)
    set_off(robot)

    def end_node():
        robot.nodes[node].send_signal(number)
        assert robot.nodes[node].wait(60) == (-number if number == signal.SIGKILL else 0)

    robot.assert_stops(end_node, within_ticks)


def test_the_goal_ends_within_three_seconds_of_motions_death(graph, start_robot):
    replies = graph.listen(msg.Reply, "reply")
    robot = start_robot()
    set_off(robot)
    robot.nodes["motion"].kill()
    robot.nodes["motion"].wait(60)
    robot.advance(25)
    assert "the `motion` node has died or frozen" in wait_for(lambda: replies)[0].reply


def test_a_point_cloud_stops_it_short_of_a_wall(start_robot):
    robot = start_robot(Make(cloud=True), laser_type="cloud", depth_topic="none", patience_s=0.1)
    robot.carry_to(Pose(0, 0.7, 1.57))
    assert robot.result(robot.send("go forward two metres")).error_code == Result.BLOCKED
    assert 1 < robot.base.pose.y < 1.25


def test_a_signal_that_interrupts_another_does_not_hang_the_node(graph):
    assert graph.start("motion", SIGNAL_DURING_ANOTHER, fresh=True).wait(60) == 0


def test_it_stops_when_the_laser_dies_and_names_it(start_robot):
    robot = start_robot(Make(stamped=True), velocity_type="twist_stamped")
    goal = set_off(robot)
    robot.assert_stops(lambda: setattr(robot.base, "laser_on", False), SILENCE_TICKS)
    since = len(robot.base.commands)
    assert "halted: the latest of `scan` is" in robot.result(goal).error_msg
    assert not robot.base.moved(since)


def test_it_names_a_range_sensor_that_is_blind_or_frozen_and_drives_on_once_mended(
    graph, start_robot
):
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    robot = start_robot()
    base = robot.base
    goal = set_off(robot)
    base.laser_ranges = lambda pose, angles: box_room.laser_ranges(pose, angles) * (abs(angles) > 1)
    assert "`scan` measures nothing ahead" in robot.result(goal).error_msg
    base.laser_ranges = lambda pose, angles: angles * np.nan
    blind = "`scan` measures nothing in any direction"
    robot.run_until(lambda: any(s.message == blind for report in reports for s in report.status))
    base.laser_ranges = box_room.laser_ranges
    goal = set_off(robot)
    frozen_at = base.pose
    base.depth_m = lambda pose, *mount: box_room.depth_m(frozen_at, *mount)
    assert "`camera/depth/image_raw` is frozen" in robot.result(goal).error_msg
    assert base.pose.x < frozen_at.x + 0.25


def test_a_bump_is_stored_in_the_map_and_comes_with_the_next_decision(graph, start_robot):
    decisions = graph.listen(msg.Decision, "decision")
    places = graph.node.create_client(srv.ListPlaces, "map/places")
    robot = start_robot(memory="retained")
    goal = set_off(robot)
    robot.assert_stops(lambda: robot.base.feel("bump"))
    robot.result(goal)
    (contact,) = graph.ask(places.call_async, srv.ListPlaces.Request()).contacts
    assert contact.position.x == pytest.approx(robot.base.pose.x, abs=0.1)
    robot.send("find the piano")
    robot.run_until(lambda: decisions[-1].contacts)
    assert decisions[-1].contacts == [contact]


def test_the_watchdog_needs_no_simulated_clock_to_stop_the_base(graph):
    """Its timers are left on the wall clock here, and nothing is published on /clock."""
    base = FakeBase(graph.node, simulated=True)
    beats = graph.node.create_publisher(msg.Heartbeat, "motion/heartbeat", 1)
    watchdog_is_ready = listen_to_watchdog(graph)
    graph.start("watchdog", use_sim_time=True)
    wait_for(lambda: beats.publish(msg.Heartbeat(busy=True)) or watchdog_is_ready())
    wait_for(lambda: base.commands[1:] and "went silent during a move" in graph.log("watchdog"))
    assert not base.moved()


def test_a_turn_that_outruns_its_episodes_heartbeat_waits_for_it(graph):
    policy = graph.node.create_publisher(msg.Heartbeat, "policy/heartbeat", 1)
    stop = graph.node.create_client(Trigger, "stop")
    turns = ActionClient(graph.node, Turn, "turn")
    robot = Lockstep(graph)
    robot.start("motion")
    robot.advance(10)
    wait_for(lambda: turns.server_is_ready() and stop.service_is_ready())

    def turn(episode):
        return graph.ask(turns.send_goal_async, Turn.Goal(episode=episode, yaw=0.5))

    def name_the_episode_until(condition, timeout_s):
        beat = msg.Heartbeat(busy=True, episode="early")
        robot.run_until(lambda: policy.publish(beat) or condition(), timeout_s)

    stopped = turn("stopped")
    graph.ask(stop.call_async, Trigger.Request())
    assert robot.result(stopped).fault.message == "halted by the stop service"
    assert robot.result(turn("never named")).fault.message == "the policy has left this episode"
    early = turn("early")
    robot.advance(10)
    assert not robot.base.moved()
    assert graph.ask(early.get_result_async, wait=name_the_episode_until).result.fault.message == ""
    assert robot.base.pose.yaw == pytest.approx(0.5, abs=0.1)
    turns.destroy()


def test_a_velocity_of_the_wrong_type_is_reported(start_robot):
    robot = start_robot(Make("cmd_vel", stamped=True), velocity_topic="cmd_vel")
    message = robot.result(robot.send("find the piano")).error_msg
    assert "takes geometry_msgs/msg/TwistStamped: set velocity_type to twist_stamped" in message
