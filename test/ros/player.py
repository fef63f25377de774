"""Stands in for `ros2 bag play --clock`, which the ROS wheels lack."""

import time

from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock

from bags import entries
from support import wait_for
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.nodes.common.optional_messages import message_class


def play(node, bag, rate=1.0):
    """Into the node's namespace, once a listener is there."""
    messages, clock = entries(bag), node.create_publisher(Clock, "/clock", 10)
    kinds = {entry.topic: entry.type for entry in messages}
    outlets = {
        t: node.create_publisher(message_class(k, ""), t[1:], 1000) for t, k in kinds.items()
    }
    heard = outlets.keys() & {f"/{name}" for name in OWN_TOPICS if name != "panorama"}
    wait_for(lambda: all(outlets[topic].get_subscription_count() for topic in heard), 120)
    began, tick = time.monotonic() + 1, Clock()
    for topic, _, nanoseconds, data in messages:
        due = began + (nanoseconds - messages[0].nanoseconds) / 1e9 / rate
        time.sleep(max(due - time.monotonic(), 0))
        tick.clock.sec, tick.clock.nanosec = divmod(nanoseconds, 10**9)
        clock.publish(tick)
        outlets[topic].publish(data)
    wait_for(lambda: all(outlet.wait_for_all_acked(Duration()) for outlet in outlets.values()))
    for publisher in (clock, *outlets.values()):
        node.executor.create_task(node.destroy_publisher, publisher)
