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
    """Scores the choices at each step: to stop, or to go to a place of the map.

    A policy keeps its own embeddings. The agent rebuilds them by calling `forget`, and then
    `observe` with the map's stored observations, so any policy can use any map.

    Attributes:
        info: What it is, and what it needs of the world.
    """

    info: PolicyInfo

    def forget(self) -> None:
        """Drop every embedding, and start on an empty map."""

    def instruct(self, instruction: str) -> None:
        """Take the text of a new goal."""

    def observe(self, *observations: Observation) -> None:
        """Embed the map's next observations, whether new or stored. The last is the latest."""

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        """Score stopping where the agent stands, and each place that it may choose.

        Args:
            topo_map: The known places and the paths between them. `topo_map.choosable(visits)`
                marks those that may be scored.
            visits: The places observed for this goal, in order. The agent stands on the last.
            guidance: The copilot's text, to append to the instruction for this call alone.

        Raises:
            PolicyError: The policy cannot use what it was given.
        """


def with_guidance(instruction: str, guidance: str) -> str:
    return f"{instruction.rstrip(' .')}. {guidance}"
