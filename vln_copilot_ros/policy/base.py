"""What a policy must do, and how it describes itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from vln_copilot_ros.core.records import Observation, Scores
from vln_copilot_ros.memory.topo_map import TopoMap


@dataclass(frozen=True)
class PolicyInfo:
    """A policy reads image features of `view_width` columns, or captions where that is 0.

    `box_width` is the same for boxes, which it reads only if it `grounds`. It sees at most
    `window` places of a map, or all where that is 0.
    """

    name: str
    digest: str
    runtime: str
    view_width: int = 0
    box_width: int = 0
    grounds: bool = True
    window: int = 0


class Policy(Protocol):
    """A policy keeps its own embeddings, and can rebuild them from a map's observations."""

    info: PolicyInfo

    def forget(self) -> None:
        """Start on an empty map."""

    def instruct(self, instruction: str) -> None:
        """Start an episode."""

    def observe(self, *observations: Observation) -> None:
        """Take in the map's next observations, whether new or remembered."""

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        """Score stopping at the last of this episode's `visits`, and each choosable place.

        `guidance` is appended to the instruction, for this call alone.
        """


def with_guidance(instruction: str, guidance: str) -> str:
    return f"{instruction.rstrip(' .')}. {guidance}"
