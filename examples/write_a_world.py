"""Gives the agent a world of your own: here, a flat that is described in two tables.

A world has two methods: `look` says what is seen, and `follow` carries out a move.

    python examples/write_a_world.py
"""

import math

from vln_copilot_ros import Agent, Decision, Observation, Step, View, Waypoint

# Each place's x, y and z in metres, and what a camera would see of it.
PLACES = {
    "porch": ((0.0, 0.0, 0.0), "an entrance with a front door and a coat rack"),
    "hall": ((2.0, 0.0, 0.0), "a hallway with a wooden floor"),
    "kitchen": ((2.0, 2.5, 0.0), "a kitchen with a stove and a refrigerator"),
    "lounge": ((4.5, 0.0, 0.0), "a living room with a sofa and a television"),
    "bedroom": ((4.5, -2.5, 0.0), "a bedroom with a bed and a wardrobe"),
}
DOORS = [{"porch", "hall"}, {"hall", "kitchen"}, {"hall", "lounge"}, {"lounge", "bedroom"}]


class Flat:
    def __init__(self) -> None:
        self.place = "porch"

    def look(self, step: Step) -> Observation:
        """Give one view through each door, and a full circle of views of the room itself."""
        (x, y, z), caption = PLACES[self.place]
        views, waypoints = [], []
        for place, (position, beyond) in PLACES.items():
            if {self.place, place} in DOORS:
                yaw = math.atan2(position[1] - y, position[0] - x)  # Counter-clockwise from +x.
                waypoints.append(Waypoint(place, position, view=len(views)))
                views.append(View(yaw, elevation=0.0, caption=beyond))
        views += [View(math.radians(degrees), 0.0, caption) for degrees in range(0, 360, 30)]
        return Observation(
            place=self.place,
            position=(x, y, z),
            yaw=0.0,
            elevation=0.0,
            views=tuple(views),
            waypoints=tuple(waypoints),
            caption=caption,
        )

    def follow(self, decision: Decision) -> None:
        """A robot would drive through `decision.route`, and return once it has arrived."""
        self.place = decision.target


if __name__ == "__main__":
    flat = Flat()
    with Agent.load() as agent:
        for instruction in ("go to the living room", "find the refrigerator"):
            outcome = agent.navigate(instruction, flat)
            print(f"{instruction}: {' -> '.join(outcome.path)}")
