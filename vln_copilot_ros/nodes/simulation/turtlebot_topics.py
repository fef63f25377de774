"""Publishes the simulator's readings on the topics, and with the QoS, of a TurtleBot2's drivers."""

from collections.abc import Iterable

from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import CameraInfo, Image, LaserScan

from vln_copilot_ros.messages.encode_sensors import odometry_fields
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED, BaseNode
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.conversions import sensor_messages
from vln_copilot_ros.nodes.conversions.building import build
from vln_copilot_ros.perception.images import CameraImage
from vln_copilot_ros.robot.transforms import Transform
from vln_copilot_ros.worlds.house.turtlebot import BASE, MOUNTS, Readings

_AT_REST_M_S = 0.02  # On the spot, turning or not, every colour image is published.
_MOVING_COLOUR_S = 1.0  # The time between colour images at higher speeds.


class TurtlebotTopics:
    """The publishers of the clock, transforms, odometry, bumper, laser and cameras."""

    def __init__(self, node: BaseNode, mounts: Iterable[Transform] = MOUNTS) -> None:
        self._tf_message = import_messages("tf2_msgs.msg", "house_sim").TFMessage
        self._bumper_event = import_messages("kobuki_ros_interfaces.msg", "house_sim").BumperEvent
        self._clock = node.create_publisher(ClockMessage, "/clock", 1)
        self._transforms = node.create_publisher(self._tf_message, "/tf", 100)
        self._mounts = node.create_publisher(self._tf_message, "/tf_static", LATCHED)
        self._odometry = node.create_publisher(Odometry, "odom", DEPTH)
        self._bumper = node.create_publisher(self._bumper_event, "events/bumper", DEPTH)
        self._scan = node.create_publisher(LaserScan, "scan", 1)
        self._cameras = {
            name: (
                node.create_publisher(Image, f"camera/{name}/image_raw", 1),
                node.create_publisher(CameraInfo, f"camera/{name}/camera_info", 1),
            )
            for name in ("color", "depth")
        }
        self._pressed: int | None = None
        self._last_colour_at = 0.0
        static = [*map(sensor_messages.write_transform, mounts)]
        self._mounts.publish(self._tf_message(transforms=static))

    def publish(self, readings: Readings) -> None:
        """Publish one tick's readings. The clock goes last, so that a timer it wakes has them."""
        transforms = [*map(sensor_messages.write_transform, readings.transforms)]
        self._transforms.publish(self._tf_message(transforms=transforms))
        self._publish_bumper(readings.bumper)
        if readings.scan:
            self._scan.publish(sensor_messages.write_scan(readings.scan))
        if readings.depth:
            self._publish_image("depth", readings.depth)
        # Colour is slow to render without a GPU, and a robot that drives looks only now and then.
        due = readings.stamp >= self._last_colour_at + _MOVING_COLOUR_S
        if readings.colour and (due or abs(readings.velocity.forward_m_s) < _AT_REST_M_S):
            self._last_colour_at = readings.stamp
            self._publish_image("color", readings.colour)
        fields = odometry_fields(readings.stamp, BASE, readings.odometry, readings.velocity)
        odometry = build(Odometry, fields)
        self._odometry.publish(odometry)
        self._clock.publish(ClockMessage(clock=odometry.header.stamp))

    def _publish_image(self, camera: str, image: CameraImage) -> None:
        images, infos = self._cameras[camera]
        if images.get_subscription_count():
            message, info = sensor_messages.write_picture(image)
            infos.publish(info)
            images.publish(message)

    def _publish_bumper(self, pressed: int | None) -> None:
        if pressed != self._pressed:
            for bumper, state in ((self._pressed, 0), (pressed, 1)):
                if bumper is not None:
                    self._bumper.publish(self._bumper_event(bumper=bumper, state=state))
            self._pressed = pressed
