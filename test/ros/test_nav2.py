"""Driving through Nav2, whose stand-in ends goals in each way that the real one does."""

import pytest
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.task import Future
from vln_copilot_interfaces.action import Navigate

from driving import SILENCE_TICKS
from support import wait_for
from vln_copilot_ros.robot.transforms import Pose

pytestmark = pytest.mark.safety

Result = Navigate.Result


class FakeNav2:
    """`ending` is a method of the goal, or the error code of an abort.

    With "canceled", a goal runs until it is cancelled, or is aborted when another preempts it.
    """

    def __init__(self, node, ending):
        self.goals = []
        self.cancels = []
        self._node = node
        self._ending = ending
        self._ended = Future()
        self.server = ActionServer(
            node, NavigateToPose, "navigate_to_pose", self._execute, cancel_callback=self._cancel
        )

    async def _execute(self, goal):
        self.goals.append(goal.request.pose)
        ending = self._ending
        if ending == "canceled":
            self._end("abort")
            self._ended = Future(executor=self._node.executor)
            ending = await self._ended
        if isinstance(ending, int):
            goal.abort()
            return NavigateToPose.Result(error_code=ending)
        getattr(goal, ending)()
        return NavigateToPose.Result()

    def _cancel(self, goal):
        self.cancels.append(goal)
        self._end("canceled")
        return CancelResponse.ACCEPT

    def _end(self, ending):
        if not self._ended.done():
            self._ended.set_result(ending)


@pytest.mark.parametrize(
    ("ending", "code", "cause"),
    [
        ("succeed", Result.NONE, ""),
        (208, Result.BLOCKED, "Nav2 found no way to far: error 208"),
        (102, Result.WORLD_FAILED, "Nav2 gave up: error 102; check its transforms"),
        ("abort", Result.WORLD_FAILED, "Nav2 gave up: it gave no reason"),
        ("canceled", Result.WORLD_FAILED, "Nav2 did not reach far within"),
        (None, Result.WORLD_FAILED, "no Nav2 server took a goal on `navigate_to_pose` within 2 s"),
    ],
    ids=["succeeds", "no path", "no transform", "aborts at once", "hangs", "absent"],
)
def test_nav2(graph, start_robot, ending, code, cause):
    nav2 = ending and FakeNav2(graph.node, ending)
    driver = "auto" if ending == "succeed" else "nav2"
    patience_s = 600 if ending == "abort" else 0.1
    robot = start_robot(driver=driver, nav2_timeout_s=2, speed_m_s=0.7, patience_s=patience_s)
    robot.carry_to(Pose(3.4, 0, 0))
    result = robot.result(robot.send("find the piano"))
    assert (result.error_code, result.error_msg[: len(cause)]) == (code, cause)
    assert not robot.base.moved()
    if nav2:
        assert (nav2.goals[0].header.frame_id, nav2.goals[0].pose.position.x) == ("odom", 4)
    if code == Result.WORLD_FAILED and nav2:
        assert len(nav2.goals) == 1
    if ending == "canceled":
        wait_for(lambda: nav2.cancels)


def test_the_watchdog_cancels_nav2s_goal_when_motion_is_killed(graph, start_robot):
    nav2 = FakeNav2(graph.node, "canceled")
    robot = start_robot(driver="nav2")
    robot.send("find the piano")
    robot.run_until(lambda: nav2.goals)
    since = len(robot.base.commands)
    assert not nav2.cancels
    robot.nodes["motion"].kill()
    robot.nodes["motion"].wait(60)
    robot.advance(SILENCE_TICKS)
    wait_for(lambda: nav2.cancels and robot.base.commands[since:])
    assert not robot.base.moved()


def test_it_gives_way_to_an_operators_goal(graph, start_robot):
    nav2 = FakeNav2(graph.node, "canceled")
    operator = ActionClient(graph.node, NavigateToPose, "navigate_to_pose")
    robot = start_robot(driver="nav2")
    goal = robot.send("find the piano")
    robot.run_until(lambda: nav2.goals)
    theirs = graph.ask(operator.send_goal_async, NavigateToPose.Goal())
    for ours in (goal, None):
        result = robot.result(ours or robot.send("find the piano"))
        assert (result.status, len(nav2.goals)) == ("stopped", 2)
        assert "somebody else has given Nav2 a goal" in result.reply
    since = len(robot.base.commands)
    robot.advance(20)
    assert not robot.base.commands[since:]
    assert all(cancel.goal_id != theirs.goal_id for cancel in nav2.cancels)
    graph.ask(theirs.cancel_goal_async)
    operator.destroy()
