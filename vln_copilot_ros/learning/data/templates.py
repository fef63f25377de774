"""Instructions made from a scan's annotations by templates: for rooms, objects and turns."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.datasets.templates import ROOM_TEMPLATES, _things, needs
from vln_copilot_ros.core.geometry import direction, wrap, yaw_from_heading
from vln_copilot_ros.policy.model.context import FLOOR_HEIGHT_M
from vln_copilot_ros.worlds.matterport.building import VIEW_SPACING, Building
from vln_copilot_ros.worlds.matterport.folder import Objects

_FOR_ROOMS = (
    "{room}",
    "the {room}",
    "walk to the {room}",
    "go into the {room}",
    "get to the {room} now",
    "please come to the {room}",
    "can you go over to the {room} for me?",
    "find the {room}",
    "make your way to the {room} and wait",
    "enter the {room}",
)
_FOR_OBJECTS = (
    "{thing}",
    "walk up to the {thing}",
    "look for the {thing}",
    "where is the {thing}?",
    "stop next to the {thing}, please",
    "bring me the {thing} from the {room}",
    "inspect the {thing} in the {room}",
    "walk to the {room} and dust the {thing}",
    "go to the {room} on {floor} and touch the {thing}",
    "go to the {room} with the {other} and look at the {thing}",
    "in the {room} on {floor}, move the {thing} near the {other}",
)
_FLOORS = ("level {number}", "the {ordinal} floor", "the {ordinal} level")
_ORDINALS = ("first", "second", "third", "fourth")
_SYNONYMS = {
    "living room": ("living room", "lounge", "family room"),
    "bathroom": ("bathroom", "restroom"),
    "office": ("office", "study", "home office"),
    "entryway": ("entryway", "foyer", "lobby"),
    "porch": ("porch", "terrace"),
    "stairs": ("stairs", "staircase"),
    "hallway": ("hall", "corridor", "passage"),
}
_TURNS = {
    math.pi / 2: ("turn left", "go left", "take a left", "make a left and stop"),
    -math.pi / 2: ("turn right", "go right", "take a right", "make a right and stop"),
    0.0: ("go straight", "go forward", "walk straight ahead and stop"),
    math.pi: ("turn around", "turn around and walk back"),
}
_TURN_TOLERANCE_RAD = math.pi / 4
EVERYDAY_ROOMS = ("kitchen", "bedroom", "bathroom", "living room", "dining room", "office")


def floor_numbers(building: Building) -> dict[str, float]:
    """Return each place's height above the lowest, in floors."""
    lowest = min(z for _, _, z in building.positions.values())
    return {place: (z - lowest) / FLOOR_HEIGHT_M for place, (_, _, z) in building.positions.items()}


def room_instructions(
    building: Building, rooms: dict[str, str], rng: random.Random, held_out: bool = False
) -> list[Episode]:
    """Make an episode for each template and kind of room. Any room of that kind is a goal.

    `rooms` maps places to their kind of room. `held_out` makes instructions for everyday rooms
    only, from templates that training never uses.
    """
    episodes: list[Episode] = []
    for kind in sorted(set(rooms.values()) & set(EVERYDAY_ROOMS if held_out else rooms.values())):
        goals = tuple(place for place in rooms if rooms[place] == kind)
        for template in ROOM_TEMPLATES if held_out else _FOR_ROOMS:
            text = template.format(room=kind if held_out else draw_synonym(kind, rng))
            episodes.append(_make_episode(building, len(episodes), text, goals, rng))
    return episodes


def need_instructions(
    buildings: Sequence[tuple[Building, dict[str, str]]], rng: random.Random, things: bool = False
) -> list[Episode]:
    """Make an episode for each instruction that states a need, and so only implies a room.

    Each is set in one of the buildings that have that kind of room. With `things`, each asks for a
    thing that is usually kept there instead.
    """
    episodes: list[Episode] = []
    for kind, texts in (_things() if things else needs()).items():
        fitting = [(building, rooms) for building, rooms in buildings if kind in rooms.values()]
        for text, (building, rooms) in zip(texts, cycle(fitting), strict=False):
            goals = tuple(place for place in rooms if rooms[place] == kind)
            episodes.append(_make_episode(building, len(episodes), text, goals, rng))
    return episodes


def object_instructions(
    building: Building, rooms: dict[str, str], visible: dict[str, Objects], rng: random.Random
) -> list[Episode]:
    """Make up to one episode for each annotated object.

    Any place that fits all that the instruction says is a goal.
    """
    seen_from: dict[str, list[str]] = defaultdict(list)
    for place, objects in visible.items():
        for key in objects:
            seen_from[key].append(place)
    names = {place: {seen.name for seen in visible[place].values()} for place in visible}
    levels = {place: min(round(height), 3) for place, height in floor_numbers(building).items()}
    episodes: list[Episode] = []
    for key, places in seen_from.items():
        place = rng.choice(places)
        template = rng.choice(_FOR_OBJECTS)
        name = visible[place][key].name
        other = rng.choice(sorted(names[place]))
        if place not in rooms or (other == name and "{other}" in template):
            continue
        goals = tuple(
            spot
            for spot in visible
            if name in names[spot]
            and ("{room}" not in template or rooms.get(spot) == rooms[place])
            and ("{floor}" not in template or levels[spot] == levels[place])
            and ("{other}" not in template or other in names[spot])
        )
        floor = draw_floor(levels[place], rng)
        text = template.format(
            thing=name, other=other, room=draw_synonym(rooms[place], rng), floor=floor
        )
        episodes.append(
            _make_episode(building, len(episodes), text.replace("#", " "), goals, rng, key)
        )
    return episodes


def turn_instructions(building: Building, rng: random.Random) -> list[Episode]:
    """Make one-move episodes such as "turn left", wherever a neighbour lies that way."""
    episodes = []
    for place, position in building.positions.items():
        for turn, texts in _TURNS.items():
            heading = VIEW_SPACING * rng.randrange(12)
            wanted = yaw_from_heading(heading) + turn
            goals = tuple(
                other
                for other in building.graph[place]
                if abs(wrap(direction(position, building.positions[other])[0] - wanted))
                < _TURN_TOLERANCE_RAD
            )
            if goals:
                name = f"{building.scan}-{place}-{turn:.0f}"
                episode = Episode(
                    id=name,
                    scan=building.scan,
                    instruction=rng.choice(texts),
                    heading=heading,
                    path=(place,),
                    goals=goals,
                )
                episodes.append(episode)
    return episodes


def as_rows(episodes: Sequence[Episode]) -> list[dict[str, object]]:
    """Return the episodes as the rows of an `--episodes` file for REVERIE."""
    return [
        {
            "id": episode.id,
            "scan": episode.scan,
            "heading": episode.heading,
            "path": episode.path,
            "goals": episode.goals,
            "instructions": [episode.instruction],
        }
        for episode in episodes
    ]


def draw_floor(height: float, rng: random.Random) -> str:
    """Name the floor that lies `height` floors above the lowest."""
    level = min(round(height), len(_ORDINALS) - 1)
    return rng.choice(_FLOORS).format(number=level + 1, ordinal=_ORDINALS[level])


def draw_synonym(kind: str, rng: random.Random) -> str:
    """Draw one of the names of a kind of room."""
    return rng.choice((kind, *_SYNONYMS.get(kind, ())))


def _make_episode(
    building: Building,
    number: int,
    text: str,
    goals: tuple[str, ...],
    rng: random.Random,
    target: str | None = None,
) -> Episode:
    """Make an episode that starts at a goal. Training and `eval --start` move the start."""
    name = f"{building.scan}-{number}"
    heading = rng.uniform(0, math.tau)
    return Episode(
        id=name,
        scan=building.scan,
        instruction=text,
        heading=heading,
        path=(rng.choice(goals),),
        goals=goals,
        target=target,
    )
