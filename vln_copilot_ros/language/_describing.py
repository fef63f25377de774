"""Says in plain words what an instruction was taken to ask for."""

import math

from vln_copilot_ros.language import intents
from vln_copilot_ros.language.intents import Intent, Mention

_FIXED: dict[type, str] = {
    intents.GoBack: "go back",
    intents.GoHome: "go home",
    intents.Explore: "explore",
    intents.Confirm: "the last stop was right",
    intents.Forget: "forget what I was taught",
    intents.Stop: "stop",
    intents.Resume: "carry on",
    intents.SetHome: "this is my home",
}
_QUESTIONS = {"here": "say where I am", "rooms": "list my rooms", "help": "say what I can do"}
_DECLINES = {"chat": "no task for a robot", "unreadable": "unreadable", "unsure": "unclear"}


def describe_intent(intent: Intent) -> str:
    """Returns a phrase such as "find the red sofa, then go home"."""
    match intent:
        case intents.Search():
            avoided = f", avoiding {_list(intent.avoid)}" if intent.avoid else ""
            return _describe_search(intent) + avoided
        case intents.GoTo():
            return "go to the place that I was taught" if intent.taught else "go to a known place"
        case intents.GoalSequence():
            return ", then ".join(map(describe_intent, intent.goals))
        case intents.Correct():
            return f"a correction: {describe_intent(intent.goal)}"
        case intents.Move():
            return f"turn {math.degrees(intent.turn_rad):.0f} degrees, drive {intent.forward_m:g} m"
        case intents.KeepOut():
            return f"keep out of {_list(intent.rooms) or 'this room'}"
        case intents.AllowIn():
            return f"enter {_list(intent.rooms) or 'it'} again"
        case intents.NameHere():
            return f'call this place "{intent.name}"'
        case intents.Question():
            subject = intent.subject if intent.topic == "where" else None
            return (
                f"say where I saw {_name(subject)}" if subject else _QUESTIONS.get(intent.topic, "")
            )
        case intents.Decline():
            return _DECLINES[intent.reason]
    return _FIXED[type(intent)]


def _describe_search(search: intents.Search) -> str:
    if search.target:
        return f"{'find' if search.target.thing else 'go to'} {_name(search.target)}"
    return "find the room that this calls for" if search.vague else "follow these words as they are"


def _name(mention: Mention) -> str:
    which = "" if mention.which == "any" else mention.which
    words = (
        " ".join(filter(None, ("the", which, mention.phrase))) if mention.phrase else mention.text
    )
    landmark = mention.landmark
    return f"{words} {mention.relation or 'near'} {_name(landmark)}" if landmark else words


def _list(mentions: tuple[Mention, ...]) -> str:
    return " and ".join(map(_name, mentions))
