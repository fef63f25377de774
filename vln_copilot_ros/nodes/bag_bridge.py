"""The `bag_bridge` node: replays a bag's episodes to live nodes, and compares the decisions."""

import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count
from threading import Event

from vln_copilot_interfaces.action import Navigate

from vln_copilot_ros.core.errors import CancelledError, MapError, WorldError
from vln_copilot_ros.core.files import make_folder, run_folder
from vln_copilot_ros.messages.decode import read_outcome
from vln_copilot_ros.nodes.clients.live_map import LiveMap
from vln_copilot_ros.nodes.clients.remote_agent import RemoteAgent
from vln_copilot_ros.nodes.common.base import BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter
from vln_copilot_ros.nodes.simulation.played_bag import PlayedBag
from vln_copilot_ros.nodes.simulation.recorded_world import RecordedWorld
from vln_copilot_ros.profiles.parameters import BagBridgeParameters
from vln_copilot_ros.replay.comparison import Attempt, ReplayComparison, summary

_POLL_S = 0.05
_GIVING_UP = (Navigate.Result.NOT_FOUND, Navigate.Result.BLOCKED)


class BagBridgeNode(BaseNode):
    """Listens to `ros2 bag play`, and has the live `policy` node decide each episode again.

    The bag may be played at any rate: messages wait on disk until the nodes are ready for them.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("bag_bridge", stopping)
        settings = self._settings = self.read_settings(BagBridgeParameters)
        source = f"/{settings.source.strip('/')}"
        if source == self.get_namespace():
            raise WorldError(f"run in a namespace other than {source}, where the bag is played")
        self._waiter = Waiter(self._check_stopping)
        self._agent = RemoteAgent(self, settings)
        self._bag = PlayedBag(self, source, settings.panoramas, lambda: self._world.retry())
        self._world = RecordedWorld(self, settings, self._bag)
        publish = self._world.observations.publish
        timeout_s = settings.startup_timeout_s
        self._map = LiveMap(self, self._waiter, publish, timeout_s)
        self._out = settings.out or run_folder("replay")
        self._notes = dict[str, None]()
        make_folder(self._out)
        self.get_logger().info("ready for `ros2 bag play BAG --clock --delay 3`")

    def work(self) -> None:
        with suppress(CancelledError):
            self._agent.connect(with_copilot=not self._settings.guidance_from_bag)
            if self._settings.panoramas:
                self._agent.await_nodes({"captioner"})
            self._await_first()
            policy = self._agent.policy
            with closing(
                ReplayComparison(self._bag.recording, self._out, policy.name)
            ) as comparison:
                with suppress(CancelledError):
                    self._compare(comparison)
                provenance = {
                    "policy": policy.name,
                    "policy_sha256": policy.digest,
                    "transport": "ros",
                }
                print(summary(comparison.finish(provenance, [*self._notes]), self._out), flush=True)

    def close(self) -> None:
        self._agent.close()
        self._bag.recording.close()

    def _await_first(self) -> None:
        """Wait for the first episode, and warn of any that are played in another namespace."""
        timeout_s = self._settings.startup_timeout_s
        warned = set[str]()

        def hint() -> None:
            for namespace in set(self._bag.elsewhere()) - warned:
                warned.add(namespace)
                self.get_logger().warning(f"for the episodes in {namespace}, give that namespace")

        timeout_error = WorldError(f"nothing came on `{self._bag.topic}` within {timeout_s:g} s")
        self._waiter.until(lambda: len(self._bag.recording), timeout_s, timeout_error, hint)

    def _compare(self, comparison: ReplayComparison) -> None:
        bag = self._bag
        for number in count(1):
            self._await(lambda: number <= len(bag.recording) or bag.is_over())  # noqa: B023
            if number > len(bag.recording):
                return
            attempt = self._attempt(number)
            self._await(lambda: bag.is_whole(number))  # noqa: B023
            comparison.add(bag.recording.episode(number), attempt)
            self.facts["episodes"] = number

    def _attempt(self, number: int) -> Attempt:
        """Run a recorded episode on the live nodes, from the map that it started with."""
        recording = self._bag.recording
        agent = self._agent
        episode = recording.episode(number)
        attempt = self._world.stage(number)
        if (episode.max_steps, episode.min_confidence) != (agent.max_steps, agent.min_confidence):
            limits = f"max_steps {episode.max_steps} and min_confidence {episode.min_confidence:g}"
            self._notes[f"the recording ran with other limits: {limits}"] = None
        self._await(lambda: self._bag.has_begun(number))
        episode = recording.episode(number)  # Now with its `episode_start`.
        snapshot = episode.recall
        if not recording.has_episode_starts:
            note = "the recording is from release 0.1.0, whose policy had no evidence of rooms"
            self._notes[f"{note}; `vln-copilot replay` leaves that out too"] = None
        try:
            self._map.hold(
                snapshot, recording.recalled(snapshot.map_id, snapshot.first, snapshot.end)
            )
        except MapError as error:
            return Attempt(failure=str(error))
        result = agent.pursue(
            episode.instruction,
            episode.label,
            uuid.UUID(episode.episode),
            episode.may_ask,
            episode.pose,
        )
        self._check_stopping()
        self._map.advance(len(attempt.seen))
        attempt.heard = [
            guidance for guidance in read_outcome(result.outcome).guidance if guidance.model
        ]
        attempt.failure = result.error_msg
        if result.error_code in _GIVING_UP:
            attempt.gave_up = {len(attempt.seen)} - attempt.decisions.keys()
        return attempt

    def _await(self, condition: Callable[[], bool]) -> None:
        """Wait for a condition. Raises CancelledError if the player stays silent for too long."""
        while not condition():
            self._check_stopping()
            if time.monotonic() > self._bag.heard_at + self._settings.episode_timeout_s:
                raise CancelledError("the player is silent")
            time.sleep(_POLL_S)

    def _check_stopping(self) -> None:
        if self.stopping.is_set():
            raise CancelledError("the node is shutting down")
