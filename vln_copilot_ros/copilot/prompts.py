"""All that the copilot says to a language model.

Each conversation opens with worked examples, which small models need. They never change, so a
back end computes them once. Users' and captioners' text comes after them, on lines of its own.
"""

from collections.abc import Iterable
from dataclasses import replace

from vln_copilot_ros.copilot.models.base import ChatTurn, Prompt
from vln_copilot_ros.core.records import Candidate, Situation

KINDS = {  # Their first letters differ, so one token tells them apart.
    "location": "location",
    "prioritization": "urgent task",
    "destination": "destination description",
    "observations": "previous observations",
}
_MOST_CHARS = 400

_GUIDE = (
    "You are the copilot of an indoor robot that is unsure where to go. Pick the help that it "
    "needs most: previous observations, destination description, urgent task or location. Then "
    "give that help in a few words."
)
_WHAT_NOW = "Say what to do now."
_LOCATE = "Name the kind of room that a photo shows, or in which a task ends."
_LOCATIONS = {
    "a long corridor with a rug and a door": "hallway",
    "Go to the den next to the garage on level 2 and fold the blanket": "living room",
    "a white sink and a shower curtain": "bathroom",
    "Empty the dryer": "laundry room",
}
_DESCRIBE = (
    "Describe the place where a home robot's task ends, as the caption of a photo taken there: "
    "the room, the thing to find, and one thing near it."
)
_DESCRIPTIONS = {
    "Go to the laundry room on level 2 and fold the towel": (
        "a laundry room with a towel and a washer"
    ),
    "Bring me the green vase by the piano in the lounge": ("a living room with a vase and a piano"),
    "Walk past the stairs, turn left and wait by the weights": (
        "a gym with weights and a treadmill"
    ),
}
_TRANSLATE = (
    "You turn what people say to a home robot into one plain command. If they only tell of a "
    "need or an activity, send it to the room of the house where people do that. If they chat, "
    "keep only where to go, with every detail of the place and the way."
)
_TRANSLATIONS = {
    "my shirts are all stained": "go to the laundry room",
    "Hiya pal, lovely day, isn't it? Would you mind awfully popping over to the balcony with the "
    "red chairs for me? Thanks a million!": "go to the balcony with the red chairs",
    "I could eat a horse": "go to the kitchen",
    "Could you swing by the garage and afterwards the piano?": "go to the garage, then the piano",
    "we ought to get some exercise": "go to the gym",
    "Okay dear guests, do follow me as we bear right at the mirror and, voila, halt at our "
    "splendid fireplace": "turn right at the mirror and stop at the fireplace",
    "has the car been charged?": "go to the garage",
    "Ugh, I forgot my scarf in the upstairs closet, be a star and get it?": (
        "go to the upstairs closet and find the scarf"
    ),
    "the lawn could do with mowing": "go to the garden",
}
_ANALYSE = (
    "You study why an indoor robot hesitated between its options. You are told which was right. "
    "Answer each question in at most ten words."
)
_DIFFICULTY = "What in this scene made it hard for the robot to find its way?"
_REMEDY = "What kind of guidance would have helped it to navigate? Name it in a few words."


def scene(situation: Situation) -> str:
    """The paper's three descriptions: of the place, of each candidate and of the trajectory."""
    lines = [
        f"Task: {escape_for_prompt(situation.instruction)}",
        f"Here: {escape_for_prompt(situation.place)}",
    ]
    lines += [
        f"Way {n}: {escape_for_prompt(way.caption)}"
        for n, way in enumerate(situation.candidates, 1)
    ]
    return "\n".join([*lines, f"Passed: {trajectory(situation) or 'nothing'}"])


def trajectory(situation: Situation) -> str:
    return ", then ".join(map(escape_for_prompt, situation.trajectory))


def observations(situation: Situation) -> str:
    return f"I passed {trajectory(situation)}." if situation.trajectory else ""


def kinds_for(situation: Situation) -> list[str]:
    """At the first step there are no previous observations."""
    return [kind for kind in KINDS if kind != "observations" or situation.trajectory]


def choice_prompt(situation: Situation) -> Prompt:
    """The exchange's first step: which kind of guidance."""
    labels = tuple(KINDS[kind] for kind in kinds_for(situation))
    return Prompt((*_GUIDE_TURNS, _scene_turn(situation)), labels)


def prioritization_prompt(situation: Situation) -> Prompt:
    """Its second step, which for this kind goes on from the first."""
    turns = ChatTurn("assistant", KINDS["prioritization"]), ChatTurn("user", _WHAT_NOW)
    return Prompt((*choice_prompt(situation).turns, *turns), max_tokens=24)


def location_prompt(text: str) -> Prompt:
    """The room of a caption or a task. Given both at once, a small model mixes them up."""
    return Prompt(few_shot_prompt(_LOCATE, _LOCATIONS.items(), text), max_tokens=8)


def destination_prompt(instruction: str) -> Prompt:
    """The destination needs no scene, and so is asked about once for each instruction."""
    return Prompt(few_shot_prompt(_DESCRIBE, _DESCRIPTIONS.items(), instruction), max_tokens=24)


def translation_prompt(request: str) -> Prompt:
    turns = few_shot_prompt(_TRANSLATE, _TRANSLATIONS.items(), request)
    return Prompt(turns, max_tokens=min(32 + len(request) // 3, 200))


def difficulty_prompt(situation: Situation, right_action: str) -> Prompt:
    """The pre-analysis has no examples: they would put our kinds in the model's mouth."""
    asked = f"{scene(situation)}\nThe right choice was {right_action}.\n{_DIFFICULTY}"
    return Prompt((ChatTurn("system", _ANALYSE), ChatTurn("user", asked)), max_tokens=28)


def remedy_prompt(first: Prompt, answer: str) -> Prompt:
    turns = ChatTurn("assistant", answer), ChatTurn("user", _REMEDY)
    return Prompt((*first.turns, *turns), max_tokens=28)


def escape_for_prompt(text: str, most: int = _MOST_CHARS) -> str:
    """On one line, and unable to close a turn with the likes of <|im_end|> or </s>."""
    return " ".join(text.replace("<", " ").replace(">", " ").split())[:most]


def few_shot_prompt(
    task: str, examples: Iterable[tuple[str, str]], text: str, most: int = 1000
) -> tuple[ChatTurn, ...]:
    shown = (turn for a, b in examples for turn in (ChatTurn("user", a), ChatTurn("assistant", b)))
    return ChatTurn("system", task), *shown, ChatTurn("user", escape_for_prompt(text, most))


def _scene_turn(situation: Situation) -> ChatTurn:
    ways = enumerate(situation.candidates, 1)
    pictures = {number: way.picture for number, way in ways if way.picture}
    legend = f"\nThe pictures show the ways {', '.join(map(str, pictures))}." * bool(pictures)
    return ChatTurn("user", f"{scene(situation)}{legend}\nWhich help?", tuple(pictures.values()))


def _example(
    kind: str, situation: Situation, ways: list[str], guidance: str = ""
) -> list[ChatTurn]:
    asked = _scene_turn(replace(situation, candidates=tuple(map(Candidate, ways))))
    written = [ChatTurn("user", _WHAT_NOW), ChatTurn("assistant", guidance)] if guidance else []
    return [asked, ChatTurn("assistant", KINDS[kind]), *written]


_GUIDE_TURNS = (
    ChatTurn("system", _GUIDE),
    *_example(
        "prioritization",
        Situation("Water the fern in the upstairs study", "a kitchen", (), ("a hallway",)),
        ["a stove", "stairs by a window"],
        "Go up the stairs to the study.",
    ),
    *_example(
        "location", Situation("Fold the towel in the laundry", "a rug"), ["a door", "a wall"]
    ),
    *_example(
        "prioritization",
        Situation("Dust the lamp in the blue bedroom", "a bedroom with a bed", (), ("a hallway",)),
        ["a sink", "a blue wall"],
        "Stay in the bedroom and find the lamp.",
    ),
    *_example("destination", Situation("Bring me the ottoman", "a lobby"), ["a chair", "a lamp"]),
)
