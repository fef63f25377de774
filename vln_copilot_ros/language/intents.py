"""What an instruction asks for. The parser makes an intent once, and the agent carries it out.

Each intent has a `text`. For a goal, that is what a policy reads; for the others, what was said.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Mention:
    """A room, a thing or a named place that an instruction speaks of.

    At most one of `room`, `thing` and `place` is set. With none it is any room, as in "the room
    next to the kitchen", or one that was spoken of before, as in "the other one".

    Attributes:
        text: The person's own words for it.
        room: A kind of room, in English: one of `vocabulary.ROOMS` if the words mean one, and
            else the words themselves, such as "pantry".
        thing: An object, in English, without its colour, material or size: a key of
            `vocabulary.OBJECTS` if the words mean one, and else the words themselves, such as
            "guitar".
        place: The id of the place whose name the owner used.
        which: Picks among several that fit. "any" is "a bathroom", or "either".
        ordinal: Picks the first, the second and so on of those that the robot offered, or with
            -1 the last; else 0.
        relation: How it stands to `landmark`: "near" it (next to, by, opposite), "with" it
            inside, or "in" it.
        landmark: The mention that tells it from others of its kind.
        personal: Whether the words are the owner's own, as "my spot" and "Ann's room" are, so
            that only the owner can say what they mean.
        rejected: Whether it is only said not to be the goal, as in "not the study". A route may
            cross such a room if it must, and never one that it was told to avoid.
        description: The `phrase`, if that is not just `room` or `thing`.
        foreign: Whether its words are another language's, which the parser could not translate.
    """

    text: str
    room: str = ""
    thing: str = ""
    place: str = ""
    which: Literal["", "any", "other", "nearest", "farthest"] = ""
    ordinal: int = 0
    relation: Literal["", "near", "with", "in"] = ""
    landmark: "Mention | None" = None
    personal: bool = False
    rejected: bool = False
    description: str = ""
    foreign: bool = False

    @property
    def phrase(self) -> str:
        """The words to match against pictures: "red couch", "table lamp", "tv room".

        They are the person's own, in lower case, with typos mended, and without an article, an
        owner or a landmark. Another language's are in English if the parser can translate them.
        """
        return self.description or self.thing or self.room


@dataclass(frozen=True)
class Search:
    """Have the policy find what the text describes, or follow its directions.

    Attributes:
        text: What the policy reads: the instruction itself, or a plain English command for this
            goal if the instruction has other goals, rejected places, typos or another language.
        vague: Whether the text is a hint, such as "I'm thirsty", for a copilot to make plain.
        target: The goal, if the text does no more than name one. None for directions, long
            descriptions and hints, which only the policy can read.
        avoid: Places that are not the goal, and are to be kept out of on the way.
        chore: What was asked beyond going there: to "carry" something, or some "other" work.
    """

    text: str
    vague: bool = False
    target: Mention | None = None
    avoid: tuple[Mention, ...] = ()
    chore: Literal["", "carry", "other"] = ""


@dataclass(frozen=True)
class GoTo:
    """Drive to a place of the map: one that the text names, or that it was `taught` to mean.

    `avoid` and `chore` are as in a `Search`. `target` is what is to be found there, if the place
    was chosen for that.
    """

    text: str
    place: str
    taught: bool = False
    avoid: tuple[Mention, ...] = ()
    chore: Literal["", "carry", "other"] = ""
    target: Mention | None = None


@dataclass(frozen=True)
class GoBack:
    """Return to where the robot was asked."""

    text: str


@dataclass(frozen=True)
class GoHome:
    """Return to the robot's home, where its charger is."""

    text: str


@dataclass(frozen=True)
class Move:
    """Turn on the spot by `turn_rad`, positive to the left, and then drive `forward_m` straight.

    A negative distance is backwards.
    """

    text: str
    forward_m: float = 0.0
    turn_rad: float = 0.0


@dataclass(frozen=True)
class Explore:
    """Visit every frontier, and return to the start."""

    text: str


Motion = Search | GoTo | GoBack | GoHome | Move
"""An intent that can be one of several goals."""


@dataclass(frozen=True)
class GoalSequence:
    """Reach several goals, in the order meant. It is `vague` in the same sense as a `Search`."""

    text: str
    goals: tuple[Motion, ...]
    vague: bool = False


@dataclass(frozen=True)
class Confirm:
    """The robot stands where the previous instruction meant."""

    text: str


@dataclass(frozen=True)
class Correct:
    """The previous instruction meant `goal`."""

    text: str
    goal: Motion | GoalSequence


@dataclass(frozen=True)
class Forget:
    """Forget what a taught request or a name means: those words, or else the latest taught."""

    text: str
    words: str = ""


@dataclass(frozen=True)
class Stop:
    """Stop at once. With `abandon`, as in "never mind", there is nothing to resume."""

    text: str
    abandon: bool = False


@dataclass(frozen=True)
class Resume:
    """Carry on with the instruction that was stopped."""

    text: str


@dataclass(frozen=True)
class KeepOut:
    """Never enter these rooms. With none, it is the room that the robot is in."""

    text: str
    rooms: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class AllowIn:
    """Lift the rule on these rooms. With none, it is the latest rule."""

    text: str
    rooms: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class NameHere:
    """Give the place where the robot stands a name, such as "the pantry"."""

    text: str
    name: str


@dataclass(frozen=True)
class SetHome:
    """Make the place where the robot stands its home."""

    text: str


@dataclass(frozen=True)
class Question:
    """Answer from the map, without moving.

    Attributes:
        text: The question.
        topic: "where" its `subject` was seen; where the robot is ("here"); which "rooms" it
            knows, perhaps of the subject's kind; or what it can do ("help").
        subject: What is asked about.
    """

    text: str
    topic: Literal["where", "here", "rooms", "help"]
    subject: Mention | None = None


@dataclass(frozen=True)
class Decline:
    """Do nothing, and say why.

    Attributes:
        text: What was said.
        reason: It is "chat", or a task that is not a robot's; "unreadable" noise, or a language
            that cannot be read; or the parser is "unsure", and a copilot might know.
    """

    text: str
    reason: Literal["chat", "unreadable", "unsure"]


Subgoal = Search | GoTo | Explore | Confirm
"""An intent that the navigator can reach in one walk."""

Intent = (
    Motion
    | Explore
    | GoalSequence
    | Confirm
    | Correct
    | Forget
    | Stop
    | Resume
    | KeepOut
    | AllowIn
    | NameHere
    | SetHome
    | Question
    | Decline
)


def subgoals(intent: Intent) -> tuple[Intent, ...]:
    """The goals of a sequence or a correction, in order. Any other intent is its own."""
    if isinstance(intent, Correct):
        return subgoals(intent.goal)
    return intent.goals if isinstance(intent, GoalSequence) else (intent,)


def is_foreign(mention: Mention | None) -> bool:
    """Whether a mention, or one of its landmarks, is in words that were not translated."""
    return mention is not None and (mention.foreign or is_foreign(mention.landmark))
