"""Instructions for a simulated house, and the regions in which stopping counts as success."""

import random
from dataclasses import dataclass

import cv2
import numpy as np

from vln_copilot_ros.benchmarks.datasets.templates import OBJECT_TEMPLATES, ROOM_TEMPLATES
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import find_phrase
from vln_copilot_ros.worlds.house.plan import FloorPlan, Item, Room

Polygon = list[tuple[float, float]]

NEAR_OBJECT_M = 2.0  # A stop in the same room, this near an object's footprint, has reached it.


@dataclass(frozen=True)
class HouseGoal:
    """An instruction, and where the robot should stop.

    Attributes:
        instruction: The text that the agent is given.
        goals: Polygons, in metres in the house's frame. Stopping in any is a success. With none,
            the episode cannot be judged.
    """

    instruction: str
    goals: list[Polygon]

    def is_met(self, x: float, y: float) -> bool:
        """Whether the point lies in a goal region, or on its border."""
        polygons = (np.array(goal, np.float32) for goal in self.goals)
        return any(cv2.pointPolygonTest(polygon, (x, y), False) >= 0 for polygon in polygons)


def draw_goals(plan: FloorPlan, count: int) -> list[HouseGoal]:
    """Draw `count` goals, the same for the same house: rooms and objects by turns.

    No two in a row are in the same room.
    """
    rng = random.Random(f"requests {plan.seed}")
    rooms = list(plan.rooms[1:])
    rng.shuffle(rooms)
    goals = []
    for number in range(count):
        room = rooms[number % len(rooms)]
        names = sorted({item.name for item in room.items} - {""})
        if number % 2 and names:
            name = rng.choice(names)
            thing = rng.choice(OBJECTS[name][:2])
            instruction = rng.choice(OBJECT_TEMPLATES).format(thing=thing, room=room.kind)
            goals.append(HouseGoal(instruction, _regions_near([room], name)))
        else:
            instruction = rng.choice(ROOM_TEMPLATES).format(room=room.kind)
            goals.append(HouseGoal(instruction, [room.area.corners]))
    return goals


def goal_regions(plan: FloorPlan, instruction: str) -> HouseGoal:
    """Find the goal regions of a user's instruction, from the rooms and objects that it names.

    There are none if it names nothing that the house has.
    """
    named = [room for room in plan.rooms if find_phrase(room.kind, instruction) >= 0]
    for name, words in OBJECTS.items():
        mentioned = any(find_phrase(word, instruction) >= 0 for word in words)
        if mentioned and (goals := _regions_near(named or list(plan.rooms), name)):
            return HouseGoal(instruction, goals)
    return HouseGoal(instruction, [room.area.corners for room in named])


def _regions_near(rooms: list[Room], name: str) -> list[Polygon]:
    return [_region_near(room, item) for room in rooms for item in room.items if item.name == name]


def _region_near(room: Room, item: Item) -> Polygon:
    """The part of the room that is near the item's footprint."""
    angles = np.radians(np.arange(0, 360, 10))
    circle = NEAR_OBJECT_M * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    around = (np.array(item.area.corners)[:, None] + circle).reshape(-1, 2).astype(np.float32)
    walls = np.array(room.area.corners, np.float32)
    _, shared = cv2.intersectConvexConvex(cv2.convexHull(around), walls)
    return [(round(x, 3), round(y, 3)) for x, y in shared.reshape(-1, 2).tolist()]
