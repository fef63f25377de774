"""Keeps the graph, the rooms and a policy's embeddings in step with the stored observations."""

from dataclasses import replace
from itertools import islice

from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.core.records import MapSnapshot, Observation
from vln_copilot_ros.memory._moving import id_if_moved
from vln_copilot_ros.memory.recall import Memory
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.base import Policy

_PAGE = 64  # Stored observations that the policy embeds in one batch.


class LoadedMap:
    """What a navigator knows of its building. Only what is new is read from the memory.

    Attributes:
        graph: The places, and the paths between them.
        rooms: Those places, grouped into rooms.
    """

    def __init__(self) -> None:
        self.graph = TopoMap()
        self.rooms = RoomMap()
        self._held: MapSnapshot | None = None  # The observations that they and the policy hold.

    def invalidate(self) -> None:
        """Have the next `load` begin anew, as another policy needs."""
        self._held = None

    def load(self, snapshot: MapSnapshot, memory: Memory, policy: Policy) -> None:
        """Make the map and the policy hold just the snapshot's observations."""
        held = self._held
        same = held and (held.map_id, held.first) == (snapshot.map_id, snapshot.first)
        if held is None or not same or held.end > snapshot.end:
            self.graph = TopoMap()
            self.rooms = RoomMap()
            policy.forget()
            held = self._held = MapSnapshot(snapshot.map_id, snapshot.first, snapshot.first)
        unread = iter(memory.observations(held.end, snapshot.end))
        while page := list(islice(unread, _PAGE)):
            raise_if_cancelled()
            self.add(policy, *page)

    def add(self, policy: Policy, *observations: Observation) -> None:
        """Take in the next stored observations."""
        # If the map or the policy refuses one, they no longer agree, and must both be rebuilt.
        held = self._held
        self._held = None
        for number, observation in enumerate(observations, held.end if held else 0):
            self.graph.add(observation)
            self.rooms.add(number, observation)
        policy.observe(*observations)
        self._held = held and replace(held, end=held.end + len(observations))

    def reload_if_moved(self, memory: Memory, policy: Policy) -> bool:
        """A robot's look moves the places, if the localiser's frame has. Returns whether it did."""
        held = self._held
        if not (held and (map_id := id_if_moved(memory, held.map_id))):
            return False
        self.graph.clear()  # In place, since the walk's guide and obstacles refer to both.
        self.rooms.clear()
        policy.forget()
        self._held = MapSnapshot(map_id, held.first, held.first)
        self.load(replace(held, map_id=map_id), memory, policy)
        return True
