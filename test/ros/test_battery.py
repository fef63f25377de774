"""A low battery, and driving onto the charger and off it."""

import pytest
from irobot_create_msgs.action import Dock, Undock
from nav2_msgs.action import DockRobot, UndockRobot
from rclpy.action import ActionServer
from vln_copilot_interfaces import msg

from driving import set_off

pytestmark = pytest.mark.safety

BATTERY = {"battery_topic": "sensors/battery_state"}
DOCKS = {
    "create3": {"dock": (Dock, {"is_docked": True}), "undock": (Undock, {"is_docked": False})},
    "nav2": {"dock_robot": (DockRobot, {}), "undock_robot": (UndockRobot, {})},
}


def serve_docking(graph, kind, succeeds=True):
    """Gives the list of the actions that have been called."""
    called = []
    for name, (action, fields) in DOCKS[kind].items():

        def execute(goal, name=name, action=action, fields=fields):
            called.append(name)
            goal.succeed() if succeeds else goal.abort()
            return action.Result(**fields)

        ActionServer(graph.node, action, name, execute)
    return called


@pytest.mark.parametrize("kind", DOCKS)
def test_a_low_battery_ends_the_search_and_the_robot_docks_until_it_is_charged(
    graph, start_robot, kind
):
    replies, called = graph.listen(msg.Reply, "reply"), serve_docking(graph, kind)
    robot = start_robot(memory="retained", policy=BATTERY, dock=kind)
    goal = set_off(robot)
    robot.base.charge = 0.1
    assert "my battery is low, and will go home" in robot.result(goal).reply
    robot.run_until(lambda: replies[1:])
    assert replies[1].reply == "I am home, and on my charger."
    since = len(robot.base.commands)
    assert "I must charge first" in robot.result(robot.send("find the piano")).reply
    assert not robot.base.moved(since)
    robot.base.charge = 0.8
    robot.advance(5)
    set_off(robot)
    assert called == [*DOCKS[kind]]


def test_one_dip_is_no_low_battery_and_a_failed_docking_is_told(graph, start_robot):
    serve_docking(graph, "create3", succeeds=False)
    robot = start_robot(memory="retained", policy=BATTERY, dock="create3")
    set_off(robot)
    for charge in (0.05, 0.9, 0.9, 0.9):
        robot.base.charge = charge
        robot.advance()
    assert robot.base.driving
    assert "I am home, but the attempt to dock failed" in robot.result(robot.send("go home")).reply
