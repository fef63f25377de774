"""The `console` node: serves the web page on which the owner talks to the robot."""

from contextlib import suppress
from functools import partial
from threading import Event

from diagnostic_msgs.msg import DiagnosticArray
from vln_copilot_interfaces import msg

from vln_copilot_ros import events
from vln_copilot_ros._console.board import Board
from vln_copilot_ros._console.server import Console
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.messages import decode
from vln_copilot_ros.messages.sensors import read_colour
from vln_copilot_ros.nodes.clients._console_robot import RemoteRobot
from vln_copilot_ros.nodes.common.base import DEPTH, NEWEST, BaseNode
from vln_copilot_ros.nodes.hardware.sensor_subscriber import image_type
from vln_copilot_ros.profiles.parameters import ConsoleParameters
from vln_copilot_ros.robot.settings import _layouts_of

_DIAGNOSTICS_DEPTH = 50


class ConsoleNode(BaseNode):
    """Turns the other nodes' topics back into events for the page, and prints the page's address.

    The address goes to standard output and not to the log, since `/rosout` would spread its token.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("console", stopping)
        self._settings = self.read_settings(ConsoleParameters)
        self._board = Board()
        for kind, topic, on_message in (
            (msg.Episode, "episode", self._on_episode),
            (msg.EpisodeStart, "episode_start", self._on_start),
            (msg.Observation, "observation", self._on_observation),
            (msg.Guidance, "guidance", self._on_guidance),
            (msg.Decision, "decision", self._on_decision),
            (msg.Reply, "reply", self._on_reply),
        ):
            self.create_subscription(kind, topic, on_message, DEPTH)
        self.create_subscription(msg.RobotPose, "robot_pose", self._on_pose, NEWEST)
        self.create_subscription(
            DiagnosticArray, "/diagnostics", self._on_health, _DIAGNOSTICS_DEPTH
        )
        camera = self._settings.camera_topic
        for topic in _layouts_of(camera) if camera else ():
            self.create_subscription(image_type(topic), topic, self._on_image, NEWEST)
        self._console = Console(RemoteRobot(self), self._board, self._settings)
        print(f"The console is at {self._console.address}", flush=True)

    def close(self) -> None:
        self._console.close()

    def _on_episode(self, episode: msg.Episode) -> None:
        self._board.update(episode.episode, instruction=episode.instruction)

    def _on_start(self, start: msg.EpisodeStart) -> None:
        self._board.update(start.episode, understood=start.understood)

    def _on_observation(self, message: msg.Observation) -> None:
        with suppress(InputError):  # The policy node reports it.
            step = decode.read_step(message.step)
            self._board(events.Observed(step, decode.read_observation(message)))

    def _on_guidance(self, message: msg.Guidance) -> None:
        self._board(events.Guided(decode.read_step(message.step), decode.read_guidance(message)))

    def _on_decision(self, message: msg.Decision) -> None:
        self._board(events.Decided(decode.read_decision(message)))

    def _on_reply(self, reply: msg.Reply) -> None:
        self._board.update(
            reply.episode,
            instruction=reply.instruction,
            status=reply.status,
            reply=reply.reply,
            sightings=[*map(decode.read_sighting, reply.sightings)],
        )

    def _on_pose(self, pose: msg.RobotPose) -> None:
        self._board.move(decode.read_pose([pose]))

    def _on_image(self, image: object) -> None:
        self._board.show(partial(read_colour, image))

    def _on_health(self, message: DiagnosticArray) -> None:
        prefix = self.get_namespace().rstrip("/") + "/"
        for status in message.status:
            if status.name.startswith(prefix):
                battery = next((fact.value for fact in status.values if fact.key == "battery"), "")
                node = status.name.removeprefix(prefix)
                self._board.report(node, ord(status.level), status.message, battery)
