"""The `panorama` node: turns the robot to take the images of a place."""

import time
from array import array
from collections.abc import Callable
from threading import Event
from typing import Any

from rclpy.action import ActionClient
from sensor_msgs.msg import CompressedImage
from vln_copilot_interfaces import msg, srv
from vln_copilot_interfaces.action import Turn

from vln_copilot_ros.core.errors import CancelledError, MapError, WorldError
from vln_copilot_ros.core.records import Array, Observation
from vln_copilot_ros.memory._moving import Moves
from vln_copilot_ros.memory.places import PlaceList
from vln_copilot_ros.messages.decode import read_observation
from vln_copilot_ros.messages.faults import read_fault
from vln_copilot_ros.nodes.common.actions import ActionCall
from vln_copilot_ros.nodes.common.answering import AnsweringNode
from vln_copilot_ros.nodes.common.base import DEPTH, LATCHED
from vln_copilot_ros.nodes.common.heartbeat import HeartbeatMonitor
from vln_copilot_ros.nodes.common.optional_messages import import_messages
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.nodes.conversions.panorama_messages import write_panorama
from vln_copilot_ros.nodes.hardware.sensor_subscriber import SensorSubscriber
from vln_copilot_ros.perception._picture_faults import describe
from vln_copilot_ros.perception.images import jpeg
from vln_copilot_ros.profiles.parameters import PanoramaParameters
from vln_copilot_ros.robot._camera_check import find_present_fault
from vln_copilot_ros.robot._lookout import Lookout
from vln_copilot_ros.robot._trail import Trail
from vln_copilot_ros.robot.place_sensor import PlaceSensor

_TURN_S = 60.0
_PAUSE_S = 0.01
_WATCH_S = 0.03
_CAMERA_CHECK_S = 1.0


class PanoramaNode(AnsweringNode):
    """Answers each `look` with a new panorama, or with the stored one at a known place.

    It is its PlaceSensor's SpinningMount and MapReader, by way of `motion` and `topo_map`.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("panorama", stopping)
        settings = self._settings = self.read_settings(PanoramaParameters)
        subscriber = SensorSubscriber(self, settings)
        subscriber.add_camera(settings.camera_topic, settings.camera_info_topic)
        self.trail = Trail(subscriber.sensors, settings.depth_topic)
        self.needs_all_views = False
        self._place_sensor = PlaceSensor(settings, subscriber.sensors, self, self)
        self._sensors = subscriber.sensors
        self._lookout = Lookout(settings, subscriber.sensors, self._place_sensor.glance)
        self._looked_at = 0  # The number of the latest step that was no glance.
        self._arrived = msg.Step()
        self._checked_at = 0.0
        self._look_warning = ""
        self._step = msg.Step()
        self._waiter = Waiter(self._check_wanted)
        self._policy = HeartbeatMonitor(self, "policy/heartbeat", self._waiter.notify)
        if settings.camera == "tilting":
            kind = import_messages("interbotix_xs_msgs.msg", "a tilting camera").JointGroupCommand
            self._head = self.create_publisher(kind, settings.head_topic, DEPTH)
        self._turns = ActionClient(self, Turn, "turn")
        self._list = self.create_client(srv.ListPlaces, "map/places")
        self._read = self.create_client(srv.ReadMap, "map/read")
        self._move = self.create_client(srv.MovePlaces, "map/move")
        self._previews = self.create_publisher(CompressedImage, "preview", DEPTH)
        self.answer_on(msg.Panorama, "panorama")
        self.create_subscription(msg.Look, "look", self._on_look, DEPTH)
        self.create_subscription(msg.Place, "arrival", self._on_arrival, DEPTH)
        self.create_subscription(msg.PolicyInfo, "policy_info", self._on_policy_info, LATCHED)

    def close(self) -> None:
        self._turns.destroy()

    def idle(self) -> None:
        """Checks the camera between looks too, for /diagnostics, and extends the trail."""
        self.trail.extend()
        if time.monotonic() > self._checked_at + _CAMERA_CHECK_S:
            self._checked_at = time.monotonic()
            fault = find_present_fault(self._settings, self._sensors)
            self.warning = describe(self._settings.camera_topic, [fault]) or self._look_warning
        super().idle()

    def answer(self, request: msg.Look) -> msg.Panorama | msg.Observation | msg.Place:
        self._step = request.step
        if request.moving:
            return self._await_glance()
        self._looked_at = request.step.number
        self._lookout.reset()
        sensor = self._place_sensor
        seen = sensor.look_again(request.place) if request.again else sensor.look()
        self.warning = self._look_warning = seen.warning
        header = self.header(self._place_sensor.frame)
        self.facts.update(frame=header.frame_id, place=seen.place)
        if isinstance(seen, Observation):
            return messages.write_observation(seen, request.step, header)
        return write_panorama(seen, request.step, header)

    def pause(self) -> None:
        self._check_wanted()
        time.sleep(_PAUSE_S)

    def turn_to(self, yaw: float) -> None:
        self._turn(Turn.Goal(yaw=float(yaw)), lambda: None)

    def spin(self, angle_rad: float, rate_rad_s: float, watch: Callable[[], None]) -> None:
        self._turn(Turn.Goal(angle_rad=float(angle_rad), rate_rad_s=float(rate_rad_s)), watch)

    def tilt_to(self, elevation: float) -> None:
        absence = WorldError(f"nothing listens on `{self._settings.head_topic}` to tilt the head")
        Waiter(lambda: None).until(self._head.get_subscription_count, 2, absence)
        # Pan, then tilt, which is positive downwards.
        self._head.publish(self._head.msg_type(name="camera", cmd=[0.0, -float(elevation)]))

    def preview(self, pixels: Array) -> None:
        data = array("B", jpeg(pixels))
        self._previews.publish(CompressedImage(header=self.header(), format="jpeg", data=data))

    def directory(self) -> PlaceList:
        request = srv.ListPlaces.Request()
        timeout_s = self._settings.sensor_timeout_s
        return messages.read_place_list(self._waiter.call_map(self._list, request, timeout_s))

    def observation(self, number: int) -> Observation:
        request = srv.ReadMap.Request(first=number, end=number + 1)
        page = self._waiter.call_map(self._read, request, self._settings.sensor_timeout_s)
        if not page.observations:
            raise MapError("the map changed while it was being read")
        return read_observation(page.observations[0])

    def _await_glance(self) -> msg.Panorama | msg.Place:
        """Answers with a view on the move, or declines once the move has ended."""
        while not self._has_arrived():
            self._check_wanted()
            self.trail.extend()
            if seen := self._lookout.poll():
                return write_panorama(seen, self._step, self.header(self._place_sensor.frame))
            time.sleep(_WATCH_S)
        return msg.Place(header=self.header(), step=self._step)

    def _has_arrived(self) -> bool:
        arrived = self._arrived
        return bool(arrived.episode == self._step.episode and arrived.number >= self._looked_at)

    def _on_arrival(self, arrival: msg.Place) -> None:
        if not isinstance(read_fault(arrival.fault), CancelledError):  # Else another move goes on.
            self._arrived = arrival.step

    def _turn(self, goal: Turn.Goal, watch: Callable[[], None]) -> None:
        def watch_for_answer() -> Any:
            watch()
            return call.answer

        timeout_s = self._settings.sensor_timeout_s
        absence = WorldError(f"no `motion` node offered `turn` within {timeout_s:g} s")
        self._waiter.until(self._turns.server_is_ready, timeout_s, absence)
        goal.episode = self._step.episode
        call = ActionCall(self, self._turns, goal, self._waiter.notify)
        silence = WorldError(f"`motion` did not finish a turn within {_TURN_S:g} s")
        try:
            answer = self._waiter.until(watch_for_answer, _TURN_S, silence, call.repeat, asked=True)
        finally:
            call.cancel()
        messages.raise_fault(answer.result.fault)

    def _on_policy_info(self, info: msg.PolicyInfo) -> None:
        self.needs_all_views = bool(info.view_width)

    def move_places(self, map_id: str, moves: Moves) -> None:
        request = srv.MovePlaces.Request(
            map_id=map_id,
            places=list(moves),
            positions=[messages.write_point(position) for position, _ in moves.values()],
            turns_rad=[turn_rad for _, turn_rad in moves.values()],
        )
        self._waiter.call_map(self._move, request, self._settings.sensor_timeout_s)

    def _on_look(self, look: msg.Look) -> None:
        """Takes a look, unless it came before its episode's heartbeat. The policy repeats it."""
        if self._policy.names(look.step.episode):
            self.on_request(look)

    def _check_wanted(self) -> None:
        # A silent policy is left to `motion`, which alone knows whether the robot is moving.
        left = self._policy.latest.episode != self._step.episode
        if self.stopping.is_set():
            raise WorldError("`panorama` is shutting down")
        if left or self.request.step != self._step:
            raise CancelledError("the look is no longer wanted")
