"""The pictured flat with walls and doors, in which the robot also glances ahead as it drives."""

import math

import numpy as np
from pictured_flat import ROOMS, PicturedFlat, embed

from flat import EDGES, PLACES, position
from vln_copilot_ros import Agent
from vln_copilot_ros.messages.encode import policy_info_fields
from vln_copilot_ros.perception._close_views import add_close_view
from vln_copilot_ros.worlds.bags.recorder import EpisodeRecorder
from vln_copilot_ros.worlds.bags.writer import BagWriter

YAWS = np.radians(np.arange(360))


def corridor_ranges(half_m=0.9, door_m=0.9, door_at_m=0.0, sides=(-1, 1)):
    """From the middle of a corridor along y, with a door on some sides, into rooms 4 m wide."""
    across = np.maximum(np.abs(np.cos(YAWS)), 1e-6)
    is_door = np.abs(half_m / across * np.sin(YAWS) - door_at_m) < door_m / 2
    is_door &= np.isin(np.sign(np.cos(YAWS)), sides)
    return tuple(np.minimum((half_m + 4 * is_door) / across, 8).round(2).tolist())


class DooredFlat(PicturedFlat):
    """From the hallway, the views through a door show its room, and the others show a hallway.

    `dropped` is a thing that comes into view on the way past its one place.
    """

    def __init__(self, things=(), start="hall0", dropped=None):
        super().__init__(things, start)
        self.dropped = dropped

    def watch(self, decision, step):
        if not (self.dropped and self.dropped[1] in decision.route[:-1]):
            return self.follow(decision)
        _, place, (x, y) = self.dropped
        self.walked += decision.route[: decision.route.index(place) + 1]
        self.things.append(self.dropped)
        self.dropped = None
        seen = self.stored[place]
        for offset in ((0, -0.5), (0, 0)):  # It is in two views before it counts.
            yaw = math.atan2(y - seen.position[1] - offset[1], x - seen.position[0])
            view, vectors = self._view(yaw, offset)
            seen = self.stored[place] = add_close_view(seen, self._with(seen, [view], [vectors]))
        return seen

    def _beside(self):
        rooms = (place for place in PLACES if {place, self.place} in EDGES and "hall" not in place)
        return {np.sign(position(room)[0]): room for room in rooms} if "hall" in self.place else {}

    def _view(self, yaw, offset):
        view, vectors = super()._view(yaw, offset)
        if abs(math.cos(yaw)) > 0.8 and (room := self._beside().get(np.sign(math.cos(yaw)))):
            vectors[0] = embed(ROOMS[room])
        return view, vectors

    def _ranges(self):
        is_hallway = "hall" in self.place
        return corridor_ranges(sides=[*self._beside()]) if is_hallway else (2.4,) * 360


def record_turning_aside(folder):
    """Writes a bag in which the robot abandons a move for a guitar, and gives the bag."""
    flat = DooredFlat([("guitar", "bathroom2", (3.5, 12.5))])
    bag = BagWriter(folder / "bag")
    with Agent.load("match", max_steps=40, min_confidence=0.1) as agent:
        info = policy_info_fields(agent.navigator.policy.info, 40, 0.1, None)
        stamps = iter(np.arange(1, 99, 0.01).tolist())
        agent.subscribe(EpisodeRecorder(bag, info, agent.map, stamps.__next__))
        agent.navigate("explore", flat)
        flat.dropped = ("guitar", "hall2", (0.3, 7.4))
        agent.navigate("find a guitar", flat, may_ask=False)
    bag.close()
    assert flat.place == "hall2"
    return folder / "bag"
