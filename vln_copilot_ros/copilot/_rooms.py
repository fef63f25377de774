"""Asks in which room a request ends: the common sense that a language model adds to captions.

The model writes nothing. The probabilities of its next word rank the kinds of room.
"""

from vln_copilot_ros.copilot.models.base import Deadline, LanguageModel, Prompt, _ScoringModel
from vln_copilot_ros.copilot.prompts import escape_for_prompt, few_shot_prompt
from vln_copilot_ros.language.patterns import gives_directions
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory._rooms.captions import KINDS, names_kind

ROOM = "room"  # The kind of guidance.
_MIN_PROBABILITY = 0.3  # A model that is less sure gives no guidance.
_MAX_NEED_WORDS = 14
_MAX_CHARS = 300
_OPENING = "The"
_CHOICES = (
    "kitchen",
    "bathroom",
    "bedroom",
    "living room",
    "dining room",
    "office",
    "laundry room",
    "garage",
    "gym",
    "closet",
    "hallway",
    "yard",
)
_TASK = f"Say in which room of a house a robot should look. The rooms are: {', '.join(_CHOICES)}."
_EXAMPLES = {
    "find the toaster": "kitchen",
    "I want to lift some weights": "gym",
    "bring me my pillow": "bedroom",
    "the children want to watch cartoons": "living room",
    "look for the towel": "bathroom",
    "I have to finish my report": "office",
    "my shirts are all stained": "laundry room",
    "find the dinner plates for the guests": "dining room",
    "has the car been charged?": "garage",
    "I could eat a horse": "kitchen",
    "get the keyboard": "office",
    "I should wash my face": "bathroom",
    "I'm ready to drop off": "bedroom",
    "fetch the sofa cushion": "living room",
    "the roast is on the table, come and eat": "dining room",
}


def leaves_room_open(instruction: str) -> bool:
    """Whether it names no room and gives no directions, so that a room could change the search."""
    is_named = "room" in words_of(instruction) or any(names_kind(instruction, k) for k in KINDS)
    return not (is_named or gives_directions(instruction))


def is_need(request: str) -> bool:
    """Whether a vague request only implies its goal. Chat around a goal must be rewritten."""
    words = words_of(request)
    sends = not {"go", "come", "head", "pop", "swing", "drive", "over"}.isdisjoint(words)
    names_furniture = any(f" {name} " in f" {' '.join(words)} " for name in OBJECTS)
    is_short = len(words) <= _MAX_NEED_WORDS
    return is_short and leaves_room_open(request) and not (sends and names_furniture)


def is_single(request: str) -> bool:
    """Whether it surely means one room. "A drink and a nap" must be rewritten as two."""
    return {"and", "then"}.isdisjoint(words_of(request))


def room_prompt(request: str) -> Prompt:
    examples = [(_ask(text), f"{_OPENING} {room}") for text, room in _EXAMPLES.items()]
    return Prompt(few_shot_prompt(_TASK, examples, _ask(request)), _CHOICES, opening=_OPENING)


def describe_room(model: LanguageModel, prompt: Prompt, deadline: Deadline) -> str:
    """Returns the likeliest room, as "kitchen" if the model is sure enough, and else "kitchen?"."""
    if not isinstance(model, _ScoringModel):
        return model.reply(prompt, deadline)
    probabilities = model.probabilities(prompt, deadline)
    room = max(probabilities, key=probabilities.__getitem__)
    return room if probabilities[room] >= _MIN_PROBABILITY else f"{room}?"


def _ask(request: str) -> str:
    quoted = escape_for_prompt(request, _MAX_CHARS)
    return f'"{quoted}" Which room of the house is the best place for that?'
