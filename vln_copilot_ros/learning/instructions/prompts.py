"""The few-shot prompts with which a language model corrects and rephrases instructions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from pydantic import Field

from vln_copilot_ros.copilot.models.base import Prompt
from vln_copilot_ros.copilot.prompts import escape_for_prompt, few_shot_prompt
from vln_copilot_ros.copilot.scene import place_caption
from vln_copilot_ros.core.geometry import direction, wrap
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.core.settings import Settings
from vln_copilot_ros.language.words import words_of

# Their first letters differ, so one token tells them apart.
BUILDINGS = ("home", "office", "shop", "restaurant", "museum", "church", "gym", "university", "inn")
_MAX_CHARS = 2000

_CORRECT = (
    "A robot failed to follow some directions through a building. You are given the true path "
    "and those directions. Mend the directions so that the turns and the sights are the path's. "
    "Answer with two or three short sentences."
)
_CORRECTIONS = {
    "Path: start in a bedroom with a bed; turn left to a door and a mirror; go straight to a long "
    "hallway; turn right to a sink; stop in a bathroom with a sink. Directions: Exit the bedroom "
    "and turn right. Wait by the stairs.": "Turn left and exit the bedroom. Go straight down the "
    "hallway, turn right into the bathroom and wait by the sink.",
    "Path: start in a kitchen with an island; turn around to a dining table; go straight, up the "
    "stairs, to a railing; stop in a landing with a painting. Directions: Walk past the table and "
    "stop at the sofa.": "Turn around and walk past the dining table. Go up the stairs and stop on "
    "the landing by the painting.",
}
_TYPE = f"Say what building these photos are of: {', '.join(BUILDINGS)}."
_TYPES = {
    "rows of desks; a conference room; a hallway with glass doors": "office",
    "a bedroom with a bed; a kitchen with a stove; a living room": "home",
}
_PEOPLE = "Name three kinds of people whose job in a building has them give directions."
_PEOPLES = {
    "library": "a librarian, a security guard, a student helper",
    "hospital": "a nurse, a porter, a receptionist",
}
_REPHRASE = (
    "Say some directions again, in the voice of the speaker who is described. Change the wording "
    "and add their manner, but keep every step, every landmark, and every left and right in order."
)
_REPHRASINGS = {
    "Speaker: a cheerful tour guide in a castle. Directions: Walk past the table and turn left. "
    "Stop at the stairs.": "Welcome, everyone! Do follow me past this splendid table, then we turn "
    "left, and we shall gather at the stairs.",
    'Speaker: a sleepy cowboy. They say things like: "Well now, partner." "Mosey along, no rush." '
    "Directions: Exit the bedroom, turn right and go down the hall. Turn left and wait by the "
    "sink.": "Well now, partner, mosey out of that bedroom, turn right and amble down the hall. "
    "Then turn left and rest your boots by the sink.",
    'Speaker: a sports coach. They say things like: "Hustle, team!" "No slacking!" Directions: Go '
    "up the stairs and wait in the doorway.": "Hustle, team! Power up those stairs, no slacking, "
    "and hold your position in the doorway!",
}


class Profile(Settings):
    """A speaking style: who speaks, and some lines that they might say."""

    who: str = Field(min_length=1, max_length=300)
    lines: tuple[str, ...] = Field(default=(), max_length=5)


def sides(text: str) -> list[str]:
    """List every "left" and "right" in order.

    "Right there" counts too, since a policy may take it for a turn.
    """
    return [word for word in words_of(text) if word in ("left", "right")]


def correction_prompt(
    stands: Sequence[Observation], draft: str, pictures: Sequence[bytes]
) -> Prompt:
    """Ask for a draft to be corrected against its true path.

    `stands` has the observation at each place, and `pictures` a JPEG along each step, or none.
    """
    steps = [f"start in {place_caption(stands[0])}"]
    steps += [_describe_step(here, there) for here, there in pairwise(stands)]
    path = "; ".join([*steps, f"stop in {place_caption(stands[-1])}"])
    legend = " The pictures look along each step." if pictures else ""
    text = f"Path: {path}.{legend} Directions: {draft}"
    *turns, last = few_shot_prompt(_CORRECT, _CORRECTIONS.items(), text, _MAX_CHARS)
    return Prompt((*turns, replace(last, pictures=tuple(pictures))), max_tokens=80)


def building_type_prompt(places: Sequence[Observation]) -> Prompt:
    """Ask which of BUILDINGS these places belong to."""
    captions = "; ".join(map(place_caption, places))
    return Prompt(few_shot_prompt(_TYPE, _TYPES.items(), captions), BUILDINGS)


def inhabitants_prompt(building_type: str) -> Prompt:
    """Ask who gives directions in such a building, for the Scene style."""
    return Prompt(few_shot_prompt(_PEOPLE, _PEOPLES.items(), building_type), max_tokens=32)


def rephrasing_prompt(instruction: str, profile: Profile, remind: bool) -> Prompt:
    """Ask for an instruction in a profile's voice. `remind` lists the turns to keep."""
    lines = " ".join(f'"{escape_for_prompt(line, 200)}"' for line in profile.lines)
    text = f"Speaker: {profile.who}."
    if lines:
        text += f" They say things like: {lines}"
    if remind:
        order = ", then ".join(sides(instruction))
        text += f" They keep each turn: {order}." if order else " They add no turn."
    text += f" Directions: {instruction}"
    turns = few_shot_prompt(_REPHRASE, _REPHRASINGS.items(), text, _MAX_CHARS)
    return Prompt(turns, max_tokens=48 + len(instruction) // 3)


def view_ahead(here: Observation, there: Observation) -> int:
    """Return the index of the view at `here` that looks most nearly towards `there`."""
    yaw = direction(here.position, there.position)[0]
    gaps = [math.hypot(wrap(view.yaw - yaw), view.elevation) for view in here.views]
    return gaps.index(min(gaps))


def _describe_step(here: Observation, there: Observation) -> str:
    turn = wrap(there.yaw - here.yaw)
    rise = there.position[2] - here.position[2]
    move = "go straight" if abs(turn) < math.pi / 4 else f"turn {'left' if turn > 0 else 'right'}"
    move = "turn around" if abs(turn) > 3 * math.pi / 4 else move
    stairs = f", {'up' if rise > 0 else 'down'} the stairs," if abs(rise) > 0.4 else ""
    return f"{move}{stairs} to {here.views[view_ahead(here, there)].caption}"
