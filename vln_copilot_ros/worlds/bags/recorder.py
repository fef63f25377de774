"""Records an in-process run to a bag, without ROS."""

from collections.abc import Callable

from vln_copilot_ros.core.records import Step
from vln_copilot_ros.events import EpisodeEnded, EpisodeStarted, Event, Observed
from vln_copilot_ros.memory.recall import Memory
from vln_copilot_ros.messages.encode import Fields, header_fields, reply_fields, step_fields
from vln_copilot_ros.messages.encode_sensors import panorama_fields
from vln_copilot_ros.messages.episodes import EpisodeAnnouncer, step_message
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.worlds.bags.writer import BagWriter


class EpisodeRecorder:
    """A listener that writes an in-process run to a rosbag2, on the `recorder` node's topics.

    Args:
        bag: Where to write.
        policy: The fields of the PolicyInfo message, from `policy_info_fields`.
        memory: The agent's, for the stored observations that an episode starts from.
        now: Gives the time stamps, in seconds.
        frame: Gives the name of the frame that the world's positions are in.
    """

    def __init__(
        self,
        bag: BagWriter,
        policy: Fields,
        memory: Memory,
        now: Callable[[], float],
        frame: Callable[[], str] = lambda: "map",
    ) -> None:
        self._bag = bag
        self._now = now
        self._frame = frame
        self._announce = EpisodeAnnouncer(policy, memory.observations, self._write, lambda: {self})
        self._next_look = Step("", 0)
        self._instruction = ""

    def __call__(self, event: Event) -> None:
        self._announce(event)
        if message := step_message(event):
            self._write(*message)
        if isinstance(event, EpisodeStarted):
            self._next_look = Step(event.episode, 1)
            self._instruction = event.instruction
        elif isinstance(event, EpisodeEnded):
            reply = reply_fields(event.outcome, header_fields(self._now(), self._frame()))
            self._write(
                "reply", reply | {"episode": event.episode, "instruction": self._instruction}
            )
        elif isinstance(event, Observed):
            self._next_look = Step(event.step.episode, event.step.number + 1)

    def write_panorama(self, panorama: Panorama) -> None:
        """Record the images of the look that is under way, so that a replay can caption them."""
        self._write("panorama", panorama_fields(panorama) | {"step": step_fields(self._next_look)})

    def _write(self, topic: str, fields: Fields) -> None:
        now = self._now()
        header = {"header": header_fields(now, self._frame())}
        self._bag.write(f"/{topic}", OWN_TOPICS[topic], now, fields | header)
