"""Rewords an instruction as it is drawn: for a mirrored building, or with stand-in guidance."""

import random
import re

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.language.vocabulary import format_caption
from vln_copilot_ros.policy.base import with_guidance
from vln_copilot_ros.worlds.matterport.folder import Objects
from vln_copilot_ros.worlds.matterport.observations import ScanObservations
from vln_copilot_ros.worlds.matterport.regions import ROOM_KINDS

# "Stop right there" names no side.
_SIDE = re.compile(r"(?<!stop )(?<!wait )(?<!stand )\b(left|right)(?=\b|most|hand)", re.IGNORECASE)
_PRIORITIES = (
    "Go to the {there}.",
    "Leave the {here} and find the {there}.",
    "Go to the {there} and find the {thing}.",
)


def mirrored(instruction: str) -> str:
    """Swap left and right."""
    return _SIDE.sub(lambda side: "left" if side[0].lower() == "right" else "right", instruction)


def with_stand_in_guidance(
    episode: Episode,
    scenery: ScanObservations,
    rooms: dict[str, str],
    visible: dict[str, Objects],
    errors: float,
    rng: random.Random,
) -> str:
    """Append one or all of the copilot's four kinds of guidance, written from the annotations.

    A language model is often wrong, so the fraction `errors` of it describes another place.

    Args:
        episode: Its instruction is the one returned.
        scenery: The building's observations.
        rooms: Each place's kind of room.
        visible: The objects that are visible from each place.
        errors: From 0 to 1.
        rng: Draws the kind and the errors.
    """
    places = list(scenery)
    goal = rng.choice(places if rng.random() < errors else episode.goals or places)
    here, there = (rooms.get(p) or rng.choice(ROOM_KINDS) for p in (rng.choice(places), goal))
    # The model has not seen the goal, so one of its two things is only plausible.
    alike = rng.choice([place for place in places if rooms.get(place) == rooms.get(goal)])
    seen = ([thing.name for thing in visible[place].values()] for place in (goal, alike))
    things = [rng.choice(names).replace("#", " ") for names in seen if names]
    passed = (
        rng.choice(scenery[p].views).caption for p in rng.choices(places, k=rng.randint(1, 3))
    )
    kinds = [
        f"I am in the {here}. The destination is the {there}.",
        rng.choice(_PRIORITIES).format(
            here=here, there=there, thing=rng.choice(things or ["door"])
        ),
        f"The destination is {format_caption(there, things)}.",
        f"I passed {', then '.join(passed)}.",
    ]
    return with_guidance(episode.instruction, rng.choice([*kinds, " ".join(kinds)]))
