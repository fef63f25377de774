"""Builds the prompts that the copilot sends to a language model.

Each conversation opens with worked examples, which small models need. They never change, so a back
end computes them once. Users' and captioners' text comes after them, on lines of its own.
"""

from collections.abc import Iterable
from dataclasses import replace

from vln_copilot_ros.copilot.models.base import ChatTurn, Prompt
from vln_copilot_ros.core.records import Candidate, Situation

# Each kind of guidance, and its label in prompts. The labels' first letters differ, so one token
# tells them apart.
KINDS = {
    "location": "location",
    "prioritization": "urgent task",
    "destination": "destination description",
    "observations": "previous observations",
}
_MAX_CHARS = 400  # Of a caption or an instruction in a scene.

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
NO_INTENT = "none"
_RESTATE = (
    "People talk to a home robot in any language. It can go to rooms and things, turn, stop, keep "
    "out of a room, learn a place's name, and say where it saw a thing. Say what they want of it "
    "in one short, plain English sentence, keeping every place and every 'not'. If they want none "
    f"of those, or the words make no sense, say {NO_INTENT}."
)
_RESTATEMENTS = {
    "va dans la cave, s'il te plaît": "go to the cellar",
    "who won the match last night?": NO_INTENT,
    "non entrare mai in palestra": "stay out of the gym",
    "waar heb je mijn paraplu gezien?": "where did you see my umbrella?",
    "quel temps fera-t-il demain ?": NO_INTENT,
    "garage, double quick, and the balcony to follow": "go to the garage, then the balcony",
    "tengo mucho sueño": "go to the bedroom",
    "brrf skn ololo": NO_INTENT,
}
_ANALYSE = (
    "You study why an indoor robot hesitated between its options. You are told which was right. "
    "Answer each question in at most ten words."
)
_DIFFICULTY = "What in this scene made it hard for the robot to find its way?"
_REMEDY = "What kind of guidance would have helped it to navigate? Name it in a few words."


def scene(situation: Situation) -> str:
    """Writes the instruction, and the paper's descriptions of place, candidates and trajectory."""
    lines = [
        f"Task: {escape_for_prompt(situation.instruction)}",
        f"Here: {escape_for_prompt(situation.place)}",
    ]
    lines += [
        f"Way {n}: {escape_for_prompt(candidate.caption)}"
        for n, candidate in enumerate(situation.candidates, 1)
    ]
    return "\n".join([*lines, f"Passed: {trajectory(situation) or 'nothing'}"])


def trajectory(situation: Situation) -> str:
    """Joins the captions of the places that were passed, oldest first."""
    return ", then ".join(map(escape_for_prompt, situation.trajectory))


def observations(situation: Situation) -> str:
    """Returns the "previous observations" guidance, which needs no language model."""
    return f"I passed {trajectory(situation)}." if situation.trajectory else ""


def kinds_for(situation: Situation) -> list[str]:
    """Returns the kinds of guidance on offer. The first step has no previous observations."""
    return [kind for kind in KINDS if kind != "observations" or situation.trajectory]


def choice_prompt(situation: Situation) -> Prompt:
    """Asks which kind of guidance would help most. This is the first of the paper's two steps."""
    labels = tuple(KINDS[kind] for kind in kinds_for(situation))
    return Prompt((*_GUIDE_TURNS, _build_scene_turn(situation)), labels)


def prioritization_prompt(situation: Situation) -> Prompt:
    """Asks what to do now, as the continuation of a `choice_prompt` that chose this kind."""
    turns = ChatTurn("assistant", KINDS["prioritization"]), ChatTurn("user", _WHAT_NOW)
    return Prompt((*choice_prompt(situation).turns, *turns), max_tokens=24)


def location_prompt(text: str) -> Prompt:
    """Asks which room a caption shows, or in which room an instruction ends.

    It takes one text at a time, since a small model that is given both mixes them up.
    """
    return Prompt(few_shot_prompt(_LOCATE, _LOCATIONS.items(), text), max_tokens=8)


def destination_prompt(instruction: str) -> Prompt:
    """Asks for a caption of the place where an instruction ends.

    It holds no scene, so one cached reply serves every step of the episode.
    """
    return Prompt(few_shot_prompt(_DESCRIBE, _DESCRIPTIONS.items(), instruction), max_tokens=24)


def translation_prompt(request: str) -> Prompt:
    """Asks for the instruction `request`, which may be a need or chat, as one plain command."""
    turns = few_shot_prompt(_TRANSLATE, _TRANSLATIONS.items(), request)
    return Prompt(turns, max_tokens=min(32 + len(request) // 3, 200))


def intent_prompt(text: str) -> Prompt:
    """Asks for a text that the parser could not read as one plain English sentence, or "none"."""
    turns = few_shot_prompt(_RESTATE, _RESTATEMENTS.items(), text)
    return Prompt(turns, max_tokens=min(48 + len(text) // 2, 200), json_field="sentence")


def difficulty_prompt(situation: Situation, right_action: str) -> Prompt:
    """Asks what made a step hard, for the pre-analysis.

    It has no worked examples, since they would suggest our own kinds of guidance to the model.
    """
    asked = f"{scene(situation)}\nThe right choice was {right_action}.\n{_DIFFICULTY}"
    return Prompt((ChatTurn("system", _ANALYSE), ChatTurn("user", asked)), max_tokens=28)


def remedy_prompt(first: Prompt, answer: str) -> Prompt:
    """Asks what guidance would have helped, after the `difficulty_prompt` `first` got `answer`."""
    turns = ChatTurn("assistant", answer), ChatTurn("user", _REMEDY)
    return Prompt((*first.turns, *turns), max_tokens=28)


def escape_for_prompt(text: str, most: int = _MAX_CHARS) -> str:
    """Puts untrusted text on one line of at most `most` characters.

    Angle brackets are removed, so that it cannot close a turn with a token such as <|im_end|> or
    </s>.
    """
    return " ".join(text.replace("<", " ").replace(">", " ").split())[:most]


def few_shot_prompt(
    task: str, examples: Iterable[tuple[str, str]], text: str, most: int = 1000
) -> tuple[ChatTurn, ...]:
    """Builds a conversation from a task, worked examples and one new input.

    Args:
        task: The system message.
        examples: Pairs of an input and the reply that is wanted.
        text: The new input, which is escaped.
        most: The number of characters of `text` to keep.
    """
    shown = (turn for a, b in examples for turn in (ChatTurn("user", a), ChatTurn("assistant", b)))
    return ChatTurn("system", task), *shown, ChatTurn("user", escape_for_prompt(text, most))


def _build_scene_turn(situation: Situation) -> ChatTurn:
    numbered = enumerate(situation.candidates, 1)
    images = {number: candidate.picture for number, candidate in numbered if candidate.picture}
    legend = f"\nThe pictures show the ways {', '.join(map(str, images))}." if images else ""
    return ChatTurn("user", f"{scene(situation)}{legend}\nWhich help?", tuple(images.values()))


def _build_example(
    kind: str, situation: Situation, candidates: list[str], guidance: str = ""
) -> list[ChatTurn]:
    asked = _build_scene_turn(replace(situation, candidates=tuple(map(Candidate, candidates))))
    written = [ChatTurn("user", _WHAT_NOW), ChatTurn("assistant", guidance)] if guidance else []
    return [asked, ChatTurn("assistant", KINDS[kind]), *written]


_GUIDE_TURNS = (
    ChatTurn("system", _GUIDE),
    *_build_example(
        "prioritization",
        Situation("Water the fern in the upstairs study", "a kitchen", trajectory=("a hallway",)),
        ["a stove", "stairs by a window"],
        "Go up the stairs to the study.",
    ),
    *_build_example(
        "location", Situation("Fold the towel in the laundry", "a rug"), ["a door", "a wall"]
    ),
    *_build_example(
        "prioritization",
        Situation(
            "Dust the lamp in the blue bedroom", "a bedroom with a bed", trajectory=("a hallway",)
        ),
        ["a sink", "a blue wall"],
        "Stay in the bedroom and find the lamp.",
    ),
    *_build_example(
        "destination", Situation("Bring me the ottoman", "a lobby"), ["a chair", "a lamp"]
    ),
)
