"""The world as the `policy` node sees it: requests on three topics, and replies on others."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import Header
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import DeclinedError, InputError, MapError, WorldError
from vln_copilot_ros.core.records import Decision, Observation, RobotPose, Step
from vln_copilot_ros.messages.decode import read_observation, read_pose, read_step
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.heartbeat import HeartbeatMonitor
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.perception._close_views import ends_in_close_view
from vln_copilot_ros.profiles.parameters import PolicyParameters
from vln_copilot_ros.worlds import _reckoning

_REPLIES = {
    "observation": msg.Observation,
    "look_failure": msg.Place,
    "place": msg.Place,
    "arrival": msg.Place,
    "move_result": msg.MoveResult,
}
_STALE_S = 1.0  # An older pose is not used.
_DISCOVERY_S = 5.0  # A world that has not subscribed to `move` by then cannot make such moves.


class RemoteWorld:
    """A `MobileWorld`, `InspectingWorld` and `WatchingWorld` behind `look`, `decision` and `move`.

    `check` raises to interrupt a wait.

    A robot's pose is the latest on `robot_pose`. A simulator on a graph, or a replay, moves faster
    than that topic could tell. Its pose is therefore reckoned from where the episode began.
    """

    def __init__(
        self, node: BaseNode, settings: PolicyParameters, check: Callable[[], None]
    ) -> None:
        self._node = node
        self._settings = settings
        self._check = check
        self._waiter = Waiter(self._check_motion)
        self._motion = HeartbeatMonitor(node, "motion/heartbeat")
        self._step = Step("", 0)
        self._close_view_of = ""  # The place, if the present look is for a close view.
        self._is_glance = False  # Whether it is for a view on the move.
        self._arrived: Step | None = None  # The step of the latest move that ended.
        self._frame = ""  # That of the latest observation.
        self._heard: tuple[float, msg.RobotPose] | None = None  # With its time of arrival.
        self._reckoned: RobotPose | None = None
        self._replies: dict[tuple[Step, str], Any] = {}
        self._looks = node.create_publisher(msg.Look, "look", DEPTH)
        self._decisions = node.create_publisher(msg.Decision, "decision", DEPTH)
        self._moves = node.create_publisher(msg.Move, "move", DEPTH)
        node.create_subscription(msg.RobotPose, "robot_pose", self._on_pose, 1)
        for topic, kind in _REPLIES.items():
            node.create_subscription(kind, topic, partial(self._on_reply, topic), DEPTH)

    @property
    def frame(self) -> str:
        """The frame of the places and of the pose."""
        return self._frame or (self._heard[1].header.frame_id if self._heard else "map")

    def header(self) -> Header:
        """A header that is stamped now, in `frame`."""
        return self._node.header(self.frame)

    def begin_episode(self, start: RobotPose | None) -> None:
        """Prepare for an episode. `start` is the pose that its goal gave, if any."""
        heard = self.live_pose()
        self._reckoned = start or (heard if heard and heard.place else None)

    def pose(self) -> RobotPose | None:
        return self._reckoned or self.live_pose()

    def live_pose(self) -> RobotPose | None:
        """The latest pose on `robot_pose`. None if that is stale, or in another frame."""
        if not (heard := self._heard):
            return None
        heard_at, message = heard
        is_fresh = abs(self._node.now() - heard_at) <= _STALE_S
        return read_pose([message]) if is_fresh and message.header.frame_id == self.frame else None

    def look(self, step: Step) -> Observation:
        self._undock(step.episode)
        observation = self._observe(step, "")
        assert observation
        self._reckoned = self._reckoned and _reckoning.pose_after_look(self._reckoned, observation)
        return observation

    def look_again(self, step: Step, place: str) -> Observation | None:
        """None if the world declines, by a `look_failure` with no fault, or ignores `again`."""
        observation = self._observe(step, place)
        return observation if observation and ends_in_close_view(observation, place) else None

    def watch(self, decision: Decision, step: Step) -> Observation | None:
        """The world declines the glance when the move has ended, or at once if it takes none."""

        def send() -> None:
            self._decisions.publish(self.write_decision(decision))
            self._look()

        self._begin_look(step, "", is_glance=True)
        timeout_s = self._settings.move_timeout_s
        silence = WorldError(f"nothing came on `arrival` within {timeout_s:g} s")
        self._waiter.until(
            lambda: self._answer() or self._arrived == decision.step, timeout_s, silence, send
        )
        seen = self._await_observation(asked=True)
        if seen and ends_in_close_view(seen, seen.place):
            return seen
        self.follow(decision)
        return None

    def follow(self, decision: Decision) -> None:
        self._step = decision.step
        timeout_s = self._settings.move_timeout_s
        silence = WorldError(f"nothing came on `arrival` within {timeout_s:g} s")
        send = partial(self._decisions.publish, self.write_decision(decision))
        arrival = self._waiter.until(self._reply("arrival"), timeout_s, silence, send)
        messages.raise_fault(arrival.fault)
        if arrival.place != decision.target:
            raise WorldError(f"the move to {decision.target} ended at {arrival.place}")
        self._reckoned = self._reckoned and _reckoning.pose_after_route(self._reckoned, decision)

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        refusal = DeclinedError("I can only go from place to place here")
        self._waiter.until(self._moves.get_subscription_count, _DISCOVERY_S, refusal)
        self._undock(step.episode)
        result = self._request_move(step, forward_m=float(forward_m), turn_rad=float(turn_rad))
        if before := self._reckoned:
            after = _reckoning.pose_after_move(before, forward_m, turn_rad)
            self._reckoned = read_pose(result.pose) or (before if result.fault.message else after)
        messages.raise_fault(result.fault)

    def dock(self, step: Step) -> bool:
        """Drive onto the charger, and return True. False if the robot has none."""
        if self._motion.silent:
            return False
        fault = self._request_move(step, docking=msg.Move.DOCK).fault
        if fault.code == Navigate.Result.DECLINED:
            return False
        messages.raise_fault(fault)
        return True

    def _undock(self, episode: str) -> None:
        """Comes before an episode's first look or move, since the robot cannot turn on its dock."""
        if self._motion.latest.docked and self._step.episode != episode:
            result = self._request_move(Step(episode, 0), docking=msg.Move.UNDOCK)
            messages.raise_fault(result.fault)

    def _request_move(self, step: Step, **fields: float) -> msg.MoveResult:
        self._step = step
        self._replies = {}
        request = msg.Move(header=self.header(), step=messages.write_step(step), **fields)
        timeout_s = self._settings.move_timeout_s
        silence = WorldError(f"nothing came on `move_result` within {timeout_s:g} s")
        send = partial(self._moves.publish, request)
        result = self._waiter.until(self._reply("move_result"), timeout_s, silence, send)
        for message in result.pose:
            self._on_pose(message)
        return result

    def _check_motion(self) -> None:
        self._check()
        if self._motion._is_lost:
            raise WorldError("the `motion` node has died or frozen")

    def write_decision(self, decision: Decision) -> msg.Decision:
        """The decision's message, stamped now, in the frame of the latest observation."""
        return messages.write_decision(decision, self.header())

    def await_commit(self) -> None:
        """Wait until `topo_map`, which hears the world itself, has stored the observation."""
        timeout_s = self._settings.map_timeout_s
        silence = MapError(f"topo_map did not acknowledge the observation within {timeout_s:g} s")
        place = self._waiter.until(self._reply("place"), timeout_s, silence, self._look, asked=True)
        messages.raise_fault(place.fault)

    def _observe(self, step: Step, close_view_of: str) -> Observation | None:
        self._begin_look(step, close_view_of, is_glance=False)
        return self._await_observation(asked=False)

    def _begin_look(self, step: Step, close_view_of: str, is_glance: bool) -> None:
        self._step = step
        self._close_view_of = close_view_of
        self._is_glance = is_glance
        self._replies = {}

    def _answer(self) -> Any:
        return self._reply("observation")() or self._reply("look_failure")()

    def _await_observation(self, asked: bool) -> Observation | None:
        timeout_s = self._settings.look_timeout_s
        silence = WorldError(f"nothing came on `observation` within {timeout_s:g} s")
        message = self._waiter.until(self._answer, timeout_s, silence, self._look, asked)
        if isinstance(message, msg.Place):
            messages.raise_fault(message.fault)
            return None
        self._frame = message.header.frame_id
        try:
            return read_observation(message)
        except InputError as error:
            raise WorldError(str(error)) from error

    def _look(self) -> None:
        step = messages.write_step(self._step)
        look = msg.Look(header=self._node.header(), step=step, place=self._close_view_of)
        look.moving = self._is_glance
        look.again = self._is_glance or bool(self._close_view_of)
        self._looks.publish(look)

    def _reply(self, topic: str) -> Callable[[], Any]:
        return partial(self._replies.get, (self._step, topic))

    def _on_pose(self, message: msg.RobotPose) -> None:
        self._heard = self._node.now(), message

    def _on_reply(self, topic: str, message: Any) -> None:
        may_decline = self._close_view_of or self._is_glance
        if topic == "look_failure" and not (message.fault.message or may_decline):
            return  # It declines a view, whose step has since passed to a look.
        if topic == "arrival":
            self._arrived = read_step(message.step)
        # The key holds the step as well, since the other thread may move on after this test.
        if (step := read_step(message.step)) == self._step:
            self._replies.setdefault((step, topic), message)
            self._waiter.notify()
