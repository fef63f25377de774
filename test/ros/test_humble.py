"""The nodes keep to the rclpy of Humble, the oldest ROS 2 that we support."""

import ast
from inspect import ismodule

import rclpy
from rclpy.action import ActionClient, ActionServer
from rclpy.action.client import ClientGoalHandle
from rclpy.action.server import ServerGoalHandle
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.task import Task

from support import ROOT

# Each name, with the keywords that we give it, was found in the `humble` branch of ros2/rclpy.
# Look a new one up there before adding it.
IN_HUMBLE = {
    "ActionServer": {"cancel_callback", "handle_accepted_callback", "result_timeout"},
    "QoSProfile": {"depth", "durability", "reliability"},
    "Clock": {"clock_type"},
    "Future": {"executor"},
    "create_subscription": {"raw"},
    "create_timer": {"clock"},
    "create_node": {"context", "namespace"},
    "SingleThreadedExecutor": {"context"},
    "init": {"args", "context", "signal_handler_options"},
    "send_goal_async": {"goal_uuid"},
    "spin_once": {"timeout_sec"},
    **dict.fromkeys(
        """
        ActionClient CancelResponse DurabilityPolicy Node ServerGoalHandle
        SignalHandlerOptions abort add_done_callback add_node
        add_on_set_parameters_callback call_async canceled create_client create_guard_condition
        create_publisher create_service create_task
        declare_parameter deserialize_message destroy destroy_node done execute executor get_clock
        get_fully_qualified_name get_logger get_parameters_by_prefix get_result_async goal_id
        is_cancel_requested publish publish_feedback remove_pending_request request result
        server_is_ready set_result shutdown succeed try_shutdown ClockType NameValidationException
        ReliabilityPolicy accepted cancel cancel_goal_async count_publishers count_subscribers
        get_namespace get_publishers_info_by_topic get_subscription_count
        get_subscriptions_info_by_topic get_topic_names_and_types resolve_topic_name
        Context ok service_is_ready handle stamp status topic_name
        """.split(),  # noqa: SIM905
        frozenset(),
    ),
}
USED_TYPES = [rclpy, ActionClient, ActionServer, Client, ClientGoalHandle, Node, Publisher]
USED_TYPES += [ServerGoalHandle, SingleThreadedExecutor, Task]


def test_the_nodes_use_only_calls_that_humble_has():
    rclpy_names = {name for kind in USED_TYPES for name in dir(kind) if not name.startswith("_")}
    rclpy_names -= {name for name, value in vars(rclpy).items() if ismodule(value)}
    used = set()
    folder = ROOT / "vln_copilot_ros/nodes"
    launching = folder / "bringup/launching.py"  # Its Node is launch_ros's.
    for path in set(folder.rglob("*.py")) - {launching}:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rclpy"):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute) and node.attr in rclpy_names:
                used.add(node.attr)
            elif isinstance(node, ast.Call):
                name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
                keywords = {keyword.arg for keyword in node.keywords}
                assert keywords <= IN_HUMBLE.get(name, keywords), f"{path.name}: {name}"
    assert "create_client" in used
    assert used <= IN_HUMBLE.keys()
