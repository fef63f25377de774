"""Keeps track of the edges that one episode must avoid, since they were found blocked."""

from collections.abc import Sequence

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Decision, Edge
from vln_copilot_ros.memory.recall import Memory
from vln_copilot_ros.memory.topo_map import TopoMap


class Obstacles:
    """Blocks edges on `topo_map`, starting with those that earlier episodes found `blocked`.

    An earlier block is heeded only where there is a way around it.

    Attributes:
        edges: The edges to avoid.
        cut_off_by: The error of a move after which no way led to its frontier, if there was one.
            The goal may lie behind it.
    """

    def __init__(self, topo_map: TopoMap, memory: Memory, blocked: Sequence[Edge]) -> None:
        self._map = topo_map
        self._memory = memory
        self.cut_off_by: BlockedError | None = None
        self.edges = list(blocked)
        topo_map.set_blocked(blocked)
        for edge in reversed(blocked):
            if not topo_map.joins(*edge):
                self.edges.remove(edge)
                topo_map.set_blocked(self.edges)

    def go_around(self, decision: Decision, error: Exception) -> bool:
        """Takes in the error of a failed move, and returns whether the walk can go on."""
        if not isinstance(error, BlockedError) or error.edge is None:
            return False
        self._memory.block(error.edge)
        self.edges.append(error.edge)
        self._map.set_blocked([*self._map.blocked, error.edge])
        if self._map.joins(decision.place, decision.target):
            return True
        if self._map.stood_on[self._map.index[decision.target]]:
            return False
        self.cut_off_by = error
        return True
