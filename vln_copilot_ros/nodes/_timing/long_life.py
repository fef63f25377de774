"""Times the first decision after a restart, on a map with a long history."""

import time
from functools import partial
from threading import Event

from vln_copilot_interfaces import msg

from vln_copilot_ros.benchmarks.speed._long_life import measure_forgetting, write_old_map
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes._timing.trial import Trial, run_trial
from vln_copilot_ros.nodes.common.base import DEPTH
from vln_copilot_ros.nodes.conversions.messages import write_observation

_PLACES, _WEEKS, _EPISODES = 40, 52, 36_500


def time_long_life(models: CaptionSettings) -> dict[str, float]:
    """Returns figures by name. Each name ends with its unit."""
    return run_trial(partial(_LongLifeTrial, models))


class _LongLifeTrial(Trial):
    """It answers the look itself, as a robot does at a mapped place."""

    def __init__(self, models: CaptionSettings, stopping: Event) -> None:
        super().__init__(stopping)
        self._provider = models.provider
        self._decided_at: list[float] = []
        self._observations = self.create_publisher(msg.Observation, "observation", DEPTH)
        self.create_subscription(msg.Look, "look", self._on_look, DEPTH)
        self.create_subscription(msg.Decision, "decision", self._on_decision, DEPTH)

    def measure(self) -> None:
        path = self._folder / "home.sqlite"
        self._seen = write_old_map(path, _PLACES, _WEEKS, _EPISODES)
        self.figures["the map's size (MB)"] = path.stat().st_size / 1e6
        self.figures |= measure_forgetting(path, self._seen.waypoints[0].place)
        self.start("topo_map", map=str(path), memory="retained")
        self.start("policy", provider=self._provider, min_confidence=0)
        self.await_nodes()
        began = time.monotonic()
        self.send("go to the kitchen")
        self.wait_for(lambda: self._decided_at, "no decision came")
        name = "from the nodes being ready to the first decision (ms)"
        self.figures[name] = 1000 * (self._decided_at[0] - began)

    def _on_look(self, look: msg.Look) -> None:
        self._observations.publish(write_observation(self._seen, look.step, self.header()))

    def _on_decision(self, _: msg.Decision) -> None:
        self._decided_at.append(time.monotonic())
