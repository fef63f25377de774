"""A made flat with two bedrooms and two bathrooms, in which to talk to an agent.

         nursery - hall4 - bathroom2
           study - hall3 - bedroom2
       bathroom1 - hall2 - living
dining - kitchen - hall1 - bedroom1
                   hall0
"""

import math
from itertools import pairwise

from vln_copilot_ros import Agent, Observation, View, Waypoint
from vln_copilot_ros.core.records import RobotPose

HALL = "a hallway with a wooden floor"
PLACES = {
    **{f"hall{n}": (0, 3 * n, HALL) for n in range(5)},
    "kitchen": (-2.5, 3, "a kitchen with a stove and a refrigerator"),
    "dining": (-5.5, 3, "a dining room with a dining table and a vase"),
    "bedroom1": (2.5, 3, "a bedroom with a bed and a piano"),
    "bathroom1": (-2.5, 6, "a bathroom with a toilet and a towel"),
    "living": (2.5, 6, "a living room with a sofa and a television"),
    "study": (-2.5, 9, "a home office with a desk and a computer"),
    "bedroom2": (2.5, 9, "a bedroom with a bed, a pillow and a wardrobe"),
    "nursery": (-2.5, 12, "a room with a crib and toys"),
    "bathroom2": (2.5, 12, "a bathroom with a toilet and a bathtub"),
}
EDGES = [{a, b} for a, b in pairwise(f"hall{n}" for n in range(5))] + [{"kitchen", "dining"}]
EDGES += [{p, f"hall{y // 3}"} for p, (x, y, _) in PLACES.items() if abs(x) == 2.5]


class Flat:
    """A world that notes each place passed and each relative move. A view along an edge shows the
    place at its end."""

    def __init__(self, start="hall0", edges=EDGES):
        self.walked, self.moves, self._edges = [start], [], edges

    @property
    def place(self):
        return self.walked[-1]

    def pose(self):
        return RobotPose(position(self.place), math.pi / 2, self.place)

    def move(self, step, forward_m, turn_rad):
        self.moves.append((forward_m, math.degrees(turn_rad)))

    def look(self, step):
        x, y, caption = PLACES[self.place]
        captions, waypoints = [caption] * 12, []
        for other, (to_x, to_y, seen) in PLACES.items():
            if {self.place, other} in self._edges:
                view = round(math.atan2(to_y - y, to_x - x) / math.tau * 12) % 12
                captions[view] = seen
                waypoints.append(Waypoint(other, position(other), view))
        views = tuple(View(math.tau * n / 12, 0, text, b"jpeg") for n, text in enumerate(captions))
        here = position(self.place)
        return Observation(self.place, here, math.pi / 2, 0, views, tuple(waypoints), taken_at=1e9)

    def follow(self, decision):
        self.walked += decision.route


def position(place):
    return (*PLACES[place][:2], 0)


def explored(policy="default", **options):
    """An agent that knows the flat and the nursery's name, and the flat with the robot in hall0."""
    agent, flat = Agent.load(policy, max_steps=40, **options), Flat()
    agent.navigate("explore", flat, check=True)
    agent.map.name_place("nursery", "the nursery")
    return agent, Flat()
