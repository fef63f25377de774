"""Learns what vague or personal words mean from confirmations and corrections, and forgets it."""

from itertools import islice

from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.wording import join, quote
from vln_copilot_ros.language.intents import (
    Decline,
    Explore,
    Forget,
    GoalSequence,
    Intent,
    Motion,
    Search,
)
from vln_copilot_ros.language.paraphrase import normalise, taught_place
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.language.vocabulary import OBJECTS

_MAX_BETWEEN = 8  # Instructions that may stand between a request and the feedback on it.


def previous_request(episode: EpisodeContext) -> tuple[str, Intent] | None:
    """The latest instruction of the last hour that asked, or may have asked, to go somewhere."""
    snapshot = episode.snapshot
    for text in islice(snapshot.recent or (), 1, 2 + _MAX_BETWEEN):  # The first is this episode's.
        intent = parse(text, snapshot.names)
        if isinstance(intent, Motion | GoalSequence | Explore) or _is_unsure(intent):
            return text, intent
    return None


def is_teachable(request: Intent, confirmed: bool = False) -> bool:
    """Whether only the owner can say where a request leads.

    That holds for a hint, for personal words, and for a thing that captions do not name. A plain
    room word always means that kind of room. A plain thing can be `confirmed`, and not corrected.
    """
    if not isinstance(request, Search):
        return _is_unsure(request)
    if not (target := request.target):
        return request.vague
    if target.personal:
        return True
    is_bare_thing = bool(target.thing) and not target.which
    return is_bare_thing and (confirmed or (target.thing not in OBJECTS and not target.landmark))


def teach(request: str, episode: EpisodeContext) -> str:
    """Have the request lead to where the robot has ended. Returns the words that say so."""
    episode.memory.teach(request, episode.navigator.outcome.path[-1])
    return f"I will remember that {quote(request)} means this place"


def forget(intent: Forget, episode: EpisodeContext) -> Reply:
    taught = list(episode.snapshot.taught)
    names = episode.snapshot.names
    requests = taught[-1:]
    places: list[str] = []
    if intent.words:
        words = set(normalise(intent.words).split())
        requests = [text for text in taught if words <= set(normalise(text).split())]
        paraphrased = None if requests else taught_place(intent.words, {t: t for t in taught})
        requests += filter(None, [paraphrased])
        places = [place for place in names if words == set(normalise(names[place]).split())]
    for request in requests:
        episode.memory.teach(request, "")
    for place in places:
        episode.memory.name_place(place, "")
    if forgotten := [*requests, *(names[place] for place in places)]:
        return Reply("answered", f"I have forgotten what {join([*map(quote, forgotten)])} meant")
    about = f" about {quote(intent.words)}" if intent.words else ""
    return Reply("answered", f"I had learnt nothing{about} to forget")


def _is_unsure(intent: Intent) -> bool:
    return isinstance(intent, Decline) and intent.reason == "unsure"
