"""Keeps track of what bars one episode's way: blocked edges, and obstacles that were only felt."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vln_copilot_ros.core.errors import BlockedError
from vln_copilot_ros.core.records import Contact, Decision, Edge, Observation, RobotPose
from vln_copilot_ros.language.intents import GoTo, Search, Subgoal
from vln_copilot_ros.memory.recall import ContactMemory, Memory
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.robot._touches import crosses, was_felt

_SAME_CONTACT_M = 0.4
# The wait before a felt obstacle is probed, by how often it was felt.
_PROBE_AFTER_H = (1, 4, 16, 64, 168)
_ALONGSIDE_RAD = 0.6
_ALONGSIDE_LENGTH = 0.8  # A shorter edge may end before the obstacle.
_MAX_FALSE_STARTS = 2  # Moves that are blocked before they reach their first edge.


class Obstacles:
    """Blocks edges on `topo_map`, starting with what earlier episodes found `blocked` or felt.

    That is heeded only where there is a way around it, and a block only until a look shows the
    way clear.

    Attributes:
        edges: The edges to avoid.
        cut_off_by: The error of a move after which no way led to its target, if there was one.
            The goal may lie behind it.
    """

    def __init__(
        self,
        topo_map: TopoMap,
        memory: Memory,
        blocked: Sequence[Edge],
        contacts: Sequence[Contact] = (),
    ) -> None:
        self._map = topo_map
        self._memory = memory
        self.cut_off_by: BlockedError | None = None
        self._lost = ""  # The target of that move.
        self._remembered = list(blocked)
        self._found: list[Edge] = []
        self._findings: Counter[frozenset[str]] = Counter()
        self._false_starts = 0
        self._may_retry = True
        self._contacts = list(contacts)
        self._probes: list[Contact] = []
        self._choose_edges()

    def see(self, observation: Observation) -> None:
        """Lift the blocks that a look shows to be gone, once the map holds its observation.

        An edge that was blocked twice in this episode stays so, whatever the sensors say.
        """
        clear = {frozenset((observation.place, place)) for place in observation.in_reach}
        clear = {edge for edge in clear if self._findings[edge] < 2}
        self._remembered = [edge for edge in self._remembered if frozenset(edge) not in clear]
        self._found = [edge for edge in self._found if frozenset(edge) not in clear]
        if self.edges or self._contacts or self._remembered:
            self._choose_edges()
        if self._lost == observation.place or self._map.joins(observation.place, self._lost):
            self.cut_off_by = None
            self._lost = ""

    def reload_contacts(self, episode: str) -> None:
        """Read the contacts again, after they have moved with their places."""
        if self._contacts:  # Beginning an episode that has begun stores nothing.
            self._contacts = list(self._memory.begin_episode(episode, "", "").contacts)
            self._probes = []

    def check_goal(self, goal: Subgoal, here: str, rooms: RoomMap) -> None:
        """Raise `cut_off_by` if the map shows the goal, and only where no way leads now."""
        if self.cut_off_by is None or not isinstance(goal, GoTo | Search):
            return
        if isinstance(goal, GoTo):
            ends = [goal.place]
        elif goal.target:
            ends = [match.place for match in rooms.find(goal.target) if not match.is_doubtful]
        else:
            ends = [self._lost] if self._map.stood_on[self._map.index[self._lost]] else []
        if ends and not any(self._map.joins(here, end) for end in ends):
            raise self.cut_off_by

    def add_contacts(self, decision: Decision) -> Decision:
        """The decision with the felt obstacles that its move must avoid, or may probe."""
        contacts = tuple(contact for contact in self._contacts if contact not in self._probes)
        return replace(decision, contacts=contacts, probes=tuple(self._probes))

    def arrive(self, decision: Decision) -> None:
        """Take in that a move was done: what it probed on its way has gone."""
        for contact in _on_route(self._probes, decision):
            self._set_contact(contact, remove=True)

    def go_around(
        self, decision: Decision, error: Exception, pose: RobotPose | None = None
    ) -> bool:
        """Take in the error of a move that failed at `pose`, and say whether the walk can go on."""
        if pose and was_felt(error):
            self._feel(pose)
        if not isinstance(error, BlockedError):
            return False
        if error.edge is None:  # A new look finds a place that the robot can start from.
            self._false_starts += 1
            return not decision.stop and self._false_starts <= _MAX_FALSE_STARTS
        felt = _on_route([c for c in self._contacts if c not in self._probes], decision)
        felt = [contact for contact in felt if self._is_near(contact, error.edge)]
        if due := [contact for contact in felt if _hours_to_probe(contact) <= 0]:
            self._probes += due
            return True
        self._found.append(error.edge)
        self._findings[frozenset(error.edge)] += 1
        is_robot = pose is not None and not pose.place
        if not felt:
            alike = self._edges_alongside(error.edge) if is_robot else []
            self._remembered = [*alike, *self._remembered]
            for edge in (*alike, error.edge):
                self._memory.block(edge)
        self._choose_edges()
        if is_robot and not (felt or self._map.joins(decision.place, decision.target)):
            self._try_first_way_again(decision.target)
        if not self._map.joins(decision.place, decision.target):
            self.cut_off_by = _explain(error, felt)
            self._lost = decision.target
        return True

    def _try_first_way_again(self, target: str) -> None:
        """Once, before a mapped place is given up: whoever stood in that way may have left."""
        if self._may_retry and self._map.stood_on[self._map.index[target]]:
            self._may_retry = False
            self._remembered.append(self._found.pop(0))
            self._choose_edges()

    def _choose_edges(self) -> None:
        """Of what is only remembered, the oldest blocks are doubted first, and contacts last."""
        felt = self._edges_across_contacts()
        doubtful = [*felt, *self._remembered]
        self.edges = [*self._found, *doubtful]
        self._map.set_blocked(self.edges)
        for edge in reversed(doubtful):
            if not self._map.joins(*edge):
                self.edges.remove(edge)
                self._map.set_blocked(self.edges)

    def _edges_across_contacts(self) -> list[Edge]:
        if not self._contacts:
            return []
        edges = self._map.edges
        starts, ends = self._map.positions[edges.T, :2]
        crossing = np.any([crosses(contact, starts, ends) for contact in self._contacts], axis=0)
        return [(self._map.places[a], self._map.places[b]) for a, b in edges[crossing]]

    def _edges_alongside(self, edge: Edge) -> list[Edge]:
        """The edges that leave an end of this one at a small angle, and so share its doorway."""
        points = self._map.positions[:, :2] @ (1, 1j)
        index = self._map.index
        alike = []
        for end, other in (edge, edge[::-1]):
            along = points[index[other]] - points[index[end]]
            for a, b in self._map.edges_at([end]):
                third = b if a == end else a
                way = points[index[third]] - points[index[end]]
                is_along = abs(np.angle(way * along.conjugate())) < _ALONGSIDE_RAD
                if third != other and is_along and abs(way) > _ALONGSIDE_LENGTH * abs(along):
                    alike.append((end, third))
        return alike

    def _is_near(self, contact: Contact, edge: Edge) -> bool:
        a, b = (self._map.positions[self._map.index[place], :2] for place in edge)
        return math.dist(contact.position[:2], (a + b) / 2) < math.dist(a, b) / 2 + 1

    def _feel(self, pose: RobotPose) -> None:
        count = 0
        for earlier in list(self._contacts):
            if math.dist(earlier.position[:2], pose.position[:2]) < _SAME_CONTACT_M:
                count = max(count, earlier.count)
                self._set_contact(earlier, remove=True)
        self._set_contact(Contact(pose.position, pose.yaw, time.time(), count + 1))

    def _set_contact(self, contact: Contact, remove: bool = False) -> None:
        self._contacts = [other for other in self._contacts if other != contact]
        self._probes = [other for other in self._probes if other != contact]
        self._contacts += [] if remove else [contact]
        if isinstance(self._memory, ContactMemory):
            self._memory.set_contact(contact, remove)


def _on_route(contacts: Sequence[Contact], decision: Decision) -> list[Contact]:
    points = np.reshape(decision.positions, (-1, 3))[:, :2]
    return [contact for contact in contacts if crosses(contact, points[:-1], points[1:]).any()]


def _hours_to_probe(contact: Contact) -> float:
    wait_h = _PROBE_AFTER_H[min(contact.count, len(_PROBE_AFTER_H)) - 1]
    return wait_h - abs(time.time() - contact.felt_at) / 3600  # The clock may have been set back.


def _explain(error: BlockedError, felt: Sequence[Contact]) -> BlockedError:
    if not felt:
        return error
    hours = math.ceil(max(map(_hours_to_probe, felt)))
    return BlockedError(
        f"{error} by something that I felt there and cannot see; I will try it again in {hours} h",
        error.edge,
    )
