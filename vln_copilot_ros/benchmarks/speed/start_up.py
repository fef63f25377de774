"""Times a new process from its start to its first decision on a saved map."""

import json
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.speed._child import measure_in_child
from vln_copilot_ros.core.errors import CancelledError
from vln_copilot_ros.core.records import Decision, Observation, Step
from vln_copilot_ros.core.settings import MapSettings, PolicySettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.policy.loading import load_policy

_DEADLINE_S = 1800  # TensorRT may have engines to build.


def time_start_up(policy: str, provider: str, map_file: Path) -> dict[str, float]:
    """Returns each stage's time and the peak memory, by names that end with the unit."""
    arguments = [__name__, policy, provider, str(map_file), str(time.time())]
    return measure_in_child(arguments, _DEADLINE_S, "the policy did not start")


def peak_memory_mb() -> float:
    """Returns this process's peak memory. getrusage would count what its parent held too."""
    status = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
    return int(status.split()[0]) / 1024


class _FirstStep:
    """A world that notes the time of the first look, and ends the episode at the first move."""

    def __init__(self, memory: LocalMemory) -> None:
        self._memory = memory

    def look(self, step: Step) -> Observation:
        self.looked_at = time.time()
        return self._memory.observation(0)

    def follow(self, decision: Decision) -> None:
        raise CancelledError("one step is enough")


def _start(name: str, provider: str, map_file: str, spawned_at: str) -> dict[str, float]:
    settings = PolicySettings.model_validate({"policy": name, "provider": provider})
    policy = load_policy(settings.policy, settings.provider)
    loaded_at = time.time()
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory, suppress(CancelledError):
        memory.open("bench", Path(map_file))
        Agent.load(policy, memory=memory).navigate(
            "go to the kitchen", world := _FirstStep(memory), may_ask=False, check=True
        )
    return {
        "start Python and load the policy (ms)": 1000 * (loaded_at - float(spawned_at)),
        "open the map and take it in (ms)": 1000 * (world.looked_at - loaded_at),
        "first decision (ms)": 1000 * (time.time() - world.looked_at),
        "peak memory (MB)": peak_memory_mb(),
    }


if __name__ == "__main__":
    print(json.dumps(_start(*sys.argv[1:])))
