"""Times the nodes' start-up, and how long the robot stands still to decide."""

import os
import time
from functools import partial
from pathlib import Path
from statistics import median
from threading import Event

from sensor_msgs.msg import CompressedImage
from vln_copilot_interfaces import msg, srv

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes._timing.trial import Trial, run_trial
from vln_copilot_ros.nodes.common.base import DEPTH

_KNOWN_PLACE_ROUNDS = 7


def time_decisions(models: CaptionSettings) -> dict[str, float]:
    """Returns figures by name. Each name ends with its unit."""
    return run_trial(partial(_DecisionTrial, models))


class _DecisionTrial(Trial):
    def __init__(self, models: CaptionSettings, stopping: Event) -> None:
        super().__init__(stopping)
        self._models = models
        self._arrivals: dict[str, list[float]] = {}  # By topic, on the monotonic clock.
        self._places = self.create_client(srv.ListPlaces, "map/places")
        for kind, topic in (
            (msg.Heartbeat, "policy/heartbeat"),
            (msg.Look, "look"),
            (CompressedImage, "preview"),
            (msg.Decision, "decision"),
        ):
            self._arrivals[topic] = []
            self.create_subscription(kind, topic, partial(self._on_message, topic), DEPTH)

    def measure(self) -> None:
        self._start_nodes()
        self.figures["from the last image to the decision, at a new place (ms)"] = self._decide_ms()
        known = median(self._decide_ms() for _ in range(_KNOWN_PLACE_ROUNDS))
        self.figures["from the look to the decision, at a known place (median ms)"] = known

    def _start_nodes(self) -> None:
        self._time_start_up()
        self.start("captioner", **self._models.model_dump())
        self.start("panorama")
        self.start("motion", driver="builtin")
        self.await_nodes()

    def _time_start_up(self) -> None:
        began = time.monotonic()
        self.start("topo_map")
        self.start("policy", provider=self._models.provider, max_steps=1, min_confidence=0)
        beats = self._arrivals["policy/heartbeat"]
        self.await_start(lambda: beats and self._places.service_is_ready())
        self.figures["start policy and topo_map (ms)"] = 1000 * (time.monotonic() - began)
        memory_mb = sum(_read_resident_mb(process.pid) for process in self.processes.values())
        self.figures["their memory (MB)"] = memory_mb

    def _decide_ms(self) -> float:
        """Runs an episode of one step, and times it from its look or else its last image."""
        for times in self._arrivals.values():
            times.clear()
        looks, images, decisions = (self._arrivals[t] for t in ("look", "preview", "decision"))
        goal = self.send("go to the kitchen")
        result = self.wait_for(lambda: goal.answer, "the goal did not end").result
        if result.status not in ("arrived", "not_found"):
            raise WorldError(f"the robot did not decide: {result.reply}")
        self.wait_for(lambda: looks and decisions, "no decision came")
        return 1000 * (decisions[0] - max([looks[0], *images]))

    def _on_message(self, topic: str, _: object) -> None:
        self._arrivals[topic].append(time.monotonic())


def _read_resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
