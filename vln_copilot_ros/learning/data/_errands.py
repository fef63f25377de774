"""Writes REVERIE-like instructions, which tell one room from the others by what it looks like.

The description is a caption of the room. Taken from another captioner than the policy reads, it
differs from what the policy sees much as a person's words do.
"""

import random
import re
from collections import defaultdict

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.datasets.starts import with_random_starts
from vln_copilot_ros.learning.data.templates import draw_floor, draw_synonym, floor_numbers
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import Objects
from vln_copilot_ros.worlds.matterport.observations import ScanObservations

_ERRANDS_PER_OBJECT = 8
_START_M = 4.0, 14.0  # From the nearest goal.
_GOING = ("go to", "go to", "go into", "walk to", "move to", "proceed to", "enter", "head to")
_CHORES = (
    "clean",
    "bring me",
    "dust",
    "inspect",
    "wipe down",
    "pick up",
    "touch",
    "look at",
    "fix",
)
_LINKS = ("with", "with", "that has", "where there is", "containing")
_SETTING = re.compile(r"^(a view of|a close up of|a picture of|there is|.*? with) ")


def errand_instructions(
    building: Building,
    rooms: dict[str, str],
    visible: dict[str, Objects],
    scenery: ScanObservations,
    rng: random.Random,
) -> list[Episode]:
    """Make episodes for each annotated object. Any place from which it is visible is a goal."""
    seen_from: dict[str, list[str]] = defaultdict(list)
    for place, objects in visible.items():
        for key in objects:
            seen_from[key].append(place)
    floors = floor_numbers(building)
    episodes: list[Episode] = []
    for key, places in seen_from.items():
        for place in rng.choices(places, k=_ERRANDS_PER_OBJECT):
            target = visible[place][key]
            views = scenery[place].views
            room = draw_synonym(rooms.get(place, "room"), rng)
            if rng.random() < 0.45:
                room += f" on {draw_floor(floors[place], rng)}"
            if rng.random() < 0.6:
                room += f" {rng.choice(_LINKS)} {_describe(rng.choice(views[:24]).caption)}"
            thing = target.name.replace("#", " ")
            if rng.random() < 0.5:
                thing += f" near {_describe(views[rng.choice(target.views)].caption)}"
            text = f"{rng.choice(_GOING)} the {room} and {rng.choice(_CHORES)} the {thing}"
            name = f"{building.scan}-errand-{len(episodes)}"
            episode = Episode(name, building.scan, text, 0.0, (place,), tuple(places), key)
            nearest, furthest = _START_M
            episode = with_random_starts(episode, building, furthest - nearest, rng, nearest)
            episodes.append(episode)
    return episodes


def _describe(caption: str) -> str:
    """Keep the things that a caption names: "a bedroom with a red bed" gives "a red bed"."""
    return _SETTING.sub("", caption)
