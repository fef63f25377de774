"""Vision-and-language navigation for ROS 2 robots and for Matterport3D.

Start with `Agent`, or with `RobotClient` for a robot that is running. The names below are imported
on first use, since launch files import this package without its dependencies.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from vln_copilot_ros import _compat  # noqa: F401

__version__ = "0.1.0"

_EXPORTS = {
    "agent": ["Agent"],
    "copilot.client": ["Copilot"],
    "core.errors": ["CancelledError", "VlnError"],
    "core.records": ["Decision", "Observation", "Outcome", "Scores", "Step", "View", "Waypoint"],
    "events": ["Arrived", "Decided", "EpisodeEnded", "EpisodeStarted", "Guided", "Observed"],
    "memory.recall": ["Memory"],
    "memory.store": ["MapStore"],
    "navigator": ["Navigator", "World"],
    "nodes.client": ["RobotClient"],
    "perception.captioners.base": ["Captioner", "Captions"],
    "policy.base": ["Policy", "PolicyInfo"],
    "policy.loading": ["load_policy"],
    "worlds.house.world": ["SimulatedHouse"],
}
__all__ = [
    "Agent",
    "Arrived",
    "CancelledError",
    "Captioner",
    "Captions",
    "Copilot",
    "Decided",
    "Decision",
    "EpisodeEnded",
    "EpisodeStarted",
    "Guided",
    "MapStore",
    "Memory",
    "Navigator",
    "Observation",
    "Observed",
    "Outcome",
    "Policy",
    "PolicyInfo",
    "RobotClient",
    "Scores",
    "SimulatedHouse",
    "Step",
    "View",
    "VlnError",
    "Waypoint",
    "World",
    "load_policy",
]

if TYPE_CHECKING:
    from vln_copilot_ros.agent import Agent
    from vln_copilot_ros.copilot.client import Copilot
    from vln_copilot_ros.core.errors import CancelledError, VlnError
    from vln_copilot_ros.core.records import (
        Decision,
        Observation,
        Outcome,
        Scores,
        Step,
        View,
        Waypoint,
    )
    from vln_copilot_ros.events import (
        Arrived,
        Decided,
        EpisodeEnded,
        EpisodeStarted,
        Guided,
        Observed,
    )
    from vln_copilot_ros.memory.recall import Memory
    from vln_copilot_ros.memory.store import MapStore
    from vln_copilot_ros.navigator import Navigator, World
    from vln_copilot_ros.nodes.client import RobotClient
    from vln_copilot_ros.perception.captioners.base import Captioner, Captions
    from vln_copilot_ros.policy.base import Policy, PolicyInfo
    from vln_copilot_ros.policy.loading import load_policy
    from vln_copilot_ros.worlds.house.world import SimulatedHouse
else:  # Hidden from type checkers, which would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
