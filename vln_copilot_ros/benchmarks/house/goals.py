"""Instructions for a simulated house, and the regions in which stopping counts as success."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vln_copilot_ros.benchmarks.datasets.templates import OBJECT_TEMPLATES, ROOM_TEMPLATES
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.intents import Intent, Mention, Search, subgoals
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import find_phrase
from vln_copilot_ros.worlds.house.decor import COLOURS, DECORS, PAIRED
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
        kind: For a request for one particular thing, "colours", "small" or "absent". Else empty.
        thing: That thing, such as "red sofa".
    """

    instruction: str
    goals: list[Polygon]
    kind: str = ""
    thing: str = ""

    def is_met(self, x: float, y: float) -> bool:
        """Whether the point lies in a goal region, or on its border."""
        return any(cv2.pointPolygonTest(polygon, (x, y), False) >= 0 for polygon in self._polygons)

    @cached_property
    def _polygons(self) -> list[Array]:
        return [np.array(goal, np.float32) for goal in self.goals]


def draw_goals(plan: FloorPlan, count: int) -> list[HouseGoal]:
    """Draw `count` goals, the same for the same house: rooms and objects by turns.

    No two in a row are in the same room. Either of two rooms of a kind will do.
    """
    rng = random.Random(f"requests {plan.seed}")
    rooms = [room for room in plan.rooms if room.kind != "hallway"]
    rng.shuffle(rooms)
    goals = []
    for number in range(count):
        room = rooms[number % len(rooms)]
        alike = [other for other in rooms if other.kind == room.kind]
        names = sorted({item.name for item in room.items} & DECORS[room.kind].names)
        if number % 2 and names:
            name = rng.choice(names)
            thing = rng.choice(OBJECTS[name][:2])
            template = rng.choice(OBJECT_TEMPLATES)
            has_twin = "{room}" not in template and any(name == piece.name for piece in PAIRED)
            regions = _regions_near(rooms if has_twin else alike, name)
            goals.append(HouseGoal(template.format(thing=thing, room=room.kind), regions))
        else:
            instruction = rng.choice(ROOM_TEMPLATES).format(room=room.kind)
            goals.append(HouseGoal(instruction, [other.area.corners for other in alike]))
    return goals


def goal_regions(plan: FloorPlan, instruction: str, intent: Intent | None = None) -> HouseGoal:
    """Find the regions of the last goal that a user's instruction means.

    There are none if it asks to go nowhere, names nothing that the house has, or means a place that
    the floor plan alone cannot tell, as "the other bedroom" and the owner's own names do.

    Args:
        plan: The house.
        instruction: The user's text.
        intent: What the agent took it to ask for. By default the text is parsed.
    """
    goal = subgoals(intent or parse(instruction))[-1]
    if not isinstance(goal, Search):
        return HouseGoal(instruction, [])
    rejected = [room for mention in goal.avoid for room in _rooms_of(plan.rooms, mention)]
    rooms = [room for room in plan.rooms if room not in rejected]
    target = goal.target or _only_mention(rooms, goal.text)
    return HouseGoal(instruction, _regions_of(rooms, target) if target else [])


def _only_mention(rooms: Sequence[Room], text: str) -> Mention | None:
    """The goal of a longer text: an object that it names, or else its room. Two rooms give none."""
    kinds = {room.kind for room in rooms if find_phrase(room.kind, text) >= 0}
    if len(kinds) > 1:
        return None
    named = Mention(text, room=kinds.pop()) if kinds else None
    for name, words in OBJECTS.items():
        thing = Mention(text, thing=name, relation="in" if named else "", landmark=named)
        if any(find_phrase(word, text) >= 0 for word in words) and _rooms_of(rooms, thing):
            return thing
    return named


def _regions_of(rooms: Sequence[Room], target: Mention) -> list[Polygon]:
    fitting = _rooms_of(rooms, target)
    if target.thing and not fitting and target.landmark and target.relation == "in":
        return _regions_of(rooms, target.landmark)
    picks_one = target.which in ("nearest", "farthest") or target.relation == "near"
    needs_context = target.which == "other" or target.ordinal or target.personal
    if needs_context or (picks_one and len(fitting) > 1):
        return []
    if target.thing:
        return _regions_near(fitting, target.thing, target.description)
    return [room.area.corners for room in fitting]


def _rooms_of(rooms: Sequence[Room], mention: Mention) -> list[Room]:
    """The rooms that a mention may mean, or that hold the thing that it means."""
    if mention.landmark and mention.relation != "near":
        rooms = _rooms_of(rooms, mention.landmark)
    elif not (mention.room or mention.thing):
        return []
    if mention.thing:
        return [room for room in rooms if any(item.name == mention.thing for item in room.items)]
    # A floor plan's "office" is the parser's "home office".
    return [room for room in rooms if mention.room in ("", room.kind, f"home {room.kind}")]


def _regions_near(rooms: list[Room], name: str, description: str = "") -> list[Polygon]:
    """If the description names a colour, an item that is painted in another does not count."""
    colours = {colour for colour in COLOURS if find_phrase(colour, description) >= 0}
    return [
        region_near(room, item)
        for room in rooms
        for item in room.items
        if item.name == name and not (colours and item.colour and item.colour not in colours)
    ]


def region_near(room: Room, item: Item) -> Polygon:
    """The part of the room that is near the item's footprint."""
    angles = np.radians(np.arange(0, 360, 10))
    circle = NEAR_OBJECT_M * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    around = (np.array(item.area.corners)[:, None] + circle).reshape(-1, 2).astype(np.float32)
    walls = np.array(room.area.corners, np.float32)
    _, shared = cv2.intersectConvexConvex(cv2.convexHull(around), walls)
    return [(round(x, 3), round(y, 3)) for x, y in shared.reshape(-1, 2).tolist()]
