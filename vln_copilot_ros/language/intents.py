"""What an instruction asks for. The parser makes an intent once, and the agent carries it out.

Each intent keeps the `text` that a policy reads.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Search:
    """Have the policy find what the text describes, or follow its directions.

    It is `vague` if the text is a hint or chat, which a copilot could make a plain command of.
    """

    text: str
    vague: bool = False


@dataclass(frozen=True)
class GoTo:
    """Drive to a place of the map: one that the text names, or that it was `taught` to mean."""

    text: str
    place: str
    taught: bool = False


@dataclass(frozen=True)
class Explore:
    """Visit every frontier, and return to the start."""

    text: str


@dataclass(frozen=True)
class Confirm:
    """Stay here, and remember that the previous instruction meant this place."""

    text: str


@dataclass(frozen=True)
class GoalSequence:
    """Reach several goals in turn. It is `vague` in the same sense as a `Search`."""

    text: str
    goals: tuple[Search | GoTo, ...]
    vague: bool = False


@dataclass(frozen=True)
class Correct:
    """Reach `goal`, and remember that the previous instruction meant the place where that ends."""

    text: str
    goal: Search | GoTo | GoalSequence


Subgoal = Search | GoTo | Explore | Confirm
"""An intent that the navigator can reach in one walk."""

Intent = Subgoal | GoalSequence | Correct


def subgoals(intent: Intent) -> tuple[Subgoal, ...]:
    """The walks that an intent takes, in order."""
    if isinstance(intent, Correct):
        return subgoals(intent.goal)
    return intent.goals if isinstance(intent, GoalSequence) else (intent,)
