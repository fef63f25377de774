"""Publishes on the base's velocity topic."""

from geometry_msgs.msg import Twist, TwistStamped

from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.profiles.parameters import BaseParameters

_TYPES = {"geometry_msgs/msg/Twist": "twist", "geometry_msgs/msg/TwistStamped": "twist_stamped"}


class VelocityPublisher:
    """Sends velocities as Twist or TwistStamped, whichever the base takes."""

    def __init__(self, node: BaseNode, settings: BaseParameters) -> None:
        self._node = node
        self._stamped = settings.velocity_type == "twist_stamped"
        kind = TwistStamped if self._stamped else Twist
        self._publisher = node.create_publisher(kind, settings.velocity_topic, DEPTH)

    def send(self, forward_m_s: float = 0, turn_rad_s: float = 0, frame: str = "") -> None:
        """Publishes a velocity, zero by default. Only a TwistStamped carries `frame`."""
        twist = Twist()
        twist.linear.x = float(forward_m_s)
        twist.angular.z = float(turn_rad_s)
        self._publisher.publish(
            TwistStamped(header=self._node.header(frame), twist=twist) if self._stamped else twist
        )


def explain_missing_subscriber(node: BaseNode, settings: BaseParameters) -> str:
    """Returns why velocities cannot reach the base, or an empty string if it is subscribed."""
    topic = node.resolve_topic_name(settings.velocity_topic)
    kinds = {listener.topic_type for listener in node.get_subscriptions_info_by_topic(topic)}
    if settings.velocity_type in map(_TYPES.get, kinds):
        return ""
    if not kinds:
        return f"nothing listens on `{topic}`: start the base, or set velocity_topic"
    kind = min(kinds)
    fix = f"velocity_type to {_TYPES[kind]}" if kind in _TYPES else "another velocity_topic"
    return f"`{topic}` takes {kind}: set {fix}"
