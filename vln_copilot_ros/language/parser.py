"""Reads an instruction into an intent.

A fixed list catches "stop". For all else, a network says what kind of sentence it is and tags the
places in it, and this module builds the intent from those.
"""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType
from typing import Any, Literal

from vln_copilot_ros.language import patterns
from vln_copilot_ros.language.intents import (
    AllowIn,
    Confirm,
    Correct,
    Decline,
    Explore,
    Forget,
    GoalSequence,
    GoBack,
    GoHome,
    GoTo,
    Intent,
    KeepOut,
    Mention,
    Motion,
    NameHere,
    Question,
    Resume,
    Search,
    SetHome,
    Stop,
    is_foreign,
    subgoals,
)
from vln_copilot_ros.language.mentions import Reference, find_name, is_personal, read
from vln_copilot_ros.language.moves import read_moves
from vln_copilot_ros.language.nouns import is_english, is_nickname, look_up, plain_words
from vln_copilot_ros.language.paraphrase import taught_place
from vln_copilot_ros.language.stop_words import match_stop, opens_with_stop
from vln_copilot_ros.language.tagger import Tagger, Tagging
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.language.words import find_phrase, words_of

_NONE: Mapping[str, str] = MappingProxyType({})
# Chosen on model-written wordings, half of SLURP's sentences, and R2R's and REVERIE's train sets.
_MIN_PROBABILITY = 0.5
_MIN_PROBABILITY_WITH_GOAL = 0.25
_MIN_STOP_PROBABILITY = 0.3  # A needless stop costs little.
_MIN_OPENING_STOP_PROBABILITY = 0.2  # If the text opens with a listed stop.
_MIN_RESUME_PROBABILITY = 0.4  # It does only what was asked before.
_MIN_UNSURE_PROBABILITY = 0.2  # Of a search, in what seems to be chat.
_MAX_ROUTE_PROBABILITY = 0.2
_MAX_PLAIN_WORDS = 6
_MAX_TARGET_WORDS = 20
_MAX_SEQUENCE_WORDS = 30  # The encoder may not have read a longer text to its end.
_MAX_PRONOUN_WORDS = 10  # In a longer text, "it" stands for something that the text holds.
_MIN_LONE_WORD_PROBABILITY = 0.9  # That one unlisted word, such as "sauna", is a goal.
_PRONOUNS = ("it", "them", "that", "there", "one")
_SEARCHES = ("goal", "route", "need", "choice")
_CHORES: dict[str, Literal["", "carry", "other"]] = {"": "", "carry": "carry", "work": "other"}
_PLAIN_INTENTS: dict[str, type[GoBack | GoHome | Explore | Resume | SetHome | Confirm]] = {
    "back": GoBack,
    "home": GoHome,
    "explore": Explore,
    "resume": Resume,
    "set_home": SetHome,
    "confirm": Confirm,
}
_NEGATION = re.compile(r"\b(?:not|dont|never|no|without|avoid|nicht|nunca)\b|不|别")
_PROHIBITION = re.compile(
    r"(?:(?:please|robot|no|ok|okay|and|but|just|now|you) )*"
    r"(?:dont|do not|never|must not|mustnt)(?! (?:forget|worry|mind|stop|wait|care|bother)\b)\b"
)
_LOADING = threading.Lock()


@dataclass(frozen=True)
class _Sentence:
    text: str
    kind: str
    tagging: Tagging
    references: list[Reference]

    @property
    def is_english(self) -> bool:
        return self.tagging.language == "en"

    def with_roles(self, *roles: str) -> list[Reference]:
        return [reference for reference in self.references if reference.role in roles]


def load_parser() -> Tagger:
    """Load the parser's models, once, so that the first instruction need not wait for them.

    Raises:
        MissingDependencyError: The encoder is not on this machine, and cannot be downloaded.
    """
    with _LOADING:
        return _load()


@cache
def _load() -> Tagger:
    is_english("room")
    look_up("room")
    return Tagger()


def parse(
    text: str,
    names: Mapping[str, str] = _NONE,
    taught: Mapping[str, str] = _NONE,
    *,
    offered: bool = False,
    subject: Mention | None = None,
) -> Intent:
    """Work out what an instruction asks for. A listed stop word waits for no model.

    Args:
        text: The instruction.
        names: The name that the owner gave to each of some places, by the place's id.
        taught: The id of the place that each taught request leads to, the oldest first.
        offered: Whether the robot has just asked "which one?".
        subject: What "it" or "there" stands for: the thing or the room that was just asked about.
    """
    if stop := match_stop(text):
        return stop
    if not words_of(text):
        return Decline(text, "unreadable")
    if patterns.is_exploring(text):
        return Explore(text)
    tagging, references = read(text, names, load_parser())
    kind = _choose_kind(text, tagging, offered)
    if kind == "unsure" and _may_send_to_a_room(text, tagging, references):
        kind = "goal"
    if kind in ("unsure", "route") and _may_be_a_plain_search(text, tagging, references):
        kind = "goal"
    if kind in ("unsure", "move", "goal") and patterns.turns_further_on(text):
        kind = "route"
    if kind == "goal" and _may_be_its_dock(tagging, references):
        kind = "home"
    sentence = _Sentence(text, kind, tagging, references)
    if not offered and _has_only_a_pronoun(sentence):
        return _search_for_subject(sentence, subject)
    intent = _build_intent(sentence, offered)
    if _is_forbidden_motion(intent, sentence):
        return Stop(text, abandon=True)
    if isinstance(intent, Search | Decline) and (place := find_name(text, names)):
        intent = GoTo(text, place)
    if isinstance(intent, GoHome):  # The owner may have a place of their own called "the dock".
        named = [place for place, name in names.items() if find_phrase(name, text) >= 0]
        intent = GoTo(text, named[0]) if named else intent
    return _apply_taught(intent, text, names, taught)


def latest_request(instructions: Iterable[str]) -> str:
    """The instruction that a confirmation or a correction refers to, or an empty string.

    Args:
        instructions: Past instructions, the latest first.
    """
    return next((text for text in instructions if not patterns.is_feedback(text)), "")


def _choose_kind(text: str, tagging: Tagging, offered: bool) -> str:
    """The likeliest kind, or "unsure". Kinds that lead to the same action pool their odds."""
    kinds = tagging.kinds
    enough = _MIN_OPENING_STOP_PROBABILITY if opens_with_stop(text) else _MIN_STOP_PROBABILITY
    if kinds["stop"] + kinds["abandon"] >= enough:
        return max(("stop", "abandon"), key=kinds.__getitem__)
    if offered and kinds["choice"] >= _MIN_STOP_PROBABILITY:
        return "choice"
    search = sum(kinds[kind] for kind in _SEARCHES)
    if search >= _MIN_PROBABILITY:
        return max(_SEARCHES, key=kinds.__getitem__)
    best = max(kinds, key=kinds.__getitem__)
    if best == "chat" and search >= _MIN_UNSURE_PROBABILITY:
        return "unsure"
    if best == "confirm" and words_of(text) == ["right"]:  # It is as likely a direction.
        return "unsure"
    enough = {"where": 0, "rooms": 0, "resume": _MIN_RESUME_PROBABILITY}.get(best, _MIN_PROBABILITY)
    return best if kinds[best] >= enough else "unsure"


def _is_forbidden_motion(intent: Intent, sentence: _Sentence) -> bool:
    """Whether the intent would do just what the text says not to, as in "don't turn left"."""
    goals = subgoals(intent)
    if not _PROHIBITION.match(" ".join(words_of(sentence.text))) or sentence.with_roles("avoid"):
        return False
    is_directions = any(isinstance(goal, Search) and not goal.target for goal in goals)
    return not is_directions and all(isinstance(goal, Motion | Explore) for goal in goals)


def _may_send_to_a_room(text: str, tagging: Tagging, references: Sequence[Reference]) -> bool:
    """A command whose goal is a kind of room needs less evidence than one that names none."""
    goals = [reference.mention for reference in references if reference.role == "goal"]
    mentions = goals + [goal.landmark for goal in goals if goal.landmark]
    is_likely = sum(tagging.kinds[kind] for kind in _SEARCHES) >= _MIN_PROBABILITY_WITH_GOAL
    return is_likely and "?" not in text and any(mention.room in ROOMS for mention in mentions)


def _may_be_a_plain_search(text: str, tagging: Tagging, references: Sequence[Reference]) -> bool:
    """So does a short command with one goal, whose noun may sound like chat: "find the radio"."""
    is_likely = tagging.kinds["goal"] >= _MIN_PROBABILITY_WITH_GOAL
    is_plain = patterns.is_command(text) and not patterns.is_route(text)
    has_one_goal = [reference.role for reference in references] == ["goal"]
    return is_likely and is_plain and has_one_goal and len(words_of(text)) <= _MAX_PLAIN_WORDS


def _may_be_its_dock(tagging: Tagging, references: Sequence[Reference]) -> bool:
    """Any unlisted noun can be sought, but "the dock" is more likely the robot's own."""
    is_unlisted = [reference.linked for reference in references] == [False]
    return is_unlisted and tagging.kinds["home"] >= _MIN_PROBABILITY_WITH_GOAL


def _has_only_a_pronoun(sentence: _Sentence) -> bool:
    """As "find it" and "take me there" have."""
    if sentence.kind != "goal" or len(words_of(sentence.text)) > _MAX_PRONOUN_WORDS:
        return False
    mentions = [reference.mention for reference in sentence.references]
    return bool(mentions) and all(
        mention == Mention(mention.text) and mention.text.lower() in _PRONOUNS
        for mention in mentions
    )


def _search_for_subject(sentence: _Sentence, subject: Mention | None) -> Intent:
    if _PROHIBITION.match(" ".join(words_of(sentence.text))):
        return Stop(sentence.text, abandon=True)
    if not subject:
        return Decline(sentence.text, "unsure")
    chore = _CHORES[sentence.tagging.chore]
    if subject.place:
        return GoTo(f"go to {subject.text}", subject.place, chore=chore)
    return Search(f"go to the {subject.phrase or 'room'}", target=subject, chore=chore)


def _build_intent(sentence: _Sentence, offered: bool) -> Intent:
    text, kind = sentence.text, sentence.kind
    if kind in ("stop", "abandon"):
        return Stop(text, abandon=kind == "abandon")
    if kind == "noise" or sentence.tagging.language == "other":
        return Decline(text, "unreadable")
    if kind in _PLAIN_INTENTS:
        return _PLAIN_INTENTS[kind](text)
    if kind in _SEARCHES:
        return _build_search(sentence, offered)
    if kind == "move":
        return _in_sequence(text, read_moves(text, sentence.tagging.language))
    if kind in ("name", "forget"):
        return _build_naming(sentence)
    if kind in ("keep_out", "allow", "where", "here", "rooms", "help"):
        return _build_rule_or_question(sentence)
    return Decline(text, "chat" if kind == "chat" else "unsure")


def _build_naming(sentence: _Sentence) -> Intent:
    named = sentence.with_roles("name") or sentence.references
    words = named[-1].mention.text if named else ""
    if sentence.kind == "forget":
        return Forget(sentence.text, words)
    return NameHere(sentence.text, words) if words else Decline(sentence.text, "unsure")


def _build_rule_or_question(sentence: _Sentence) -> Intent:
    text = sentence.text
    topic: Any = sentence.kind
    if topic in ("here", "help"):
        return Question(text, topic)
    if topic != "where" and _has_foreign(sentence.references):
        return Decline(text, "unreadable")
    references = sentence.with_roles("avoid") or sentence.references
    mentions = tuple(each.mention for each in references if not _is_blank(each.mention))
    if topic in ("keep_out", "allow"):
        return KeepOut(text, mentions) if topic == "keep_out" else AllowIn(text, mentions)
    if topic == "where" and not mentions:
        return Decline(text, "unsure")
    return Question(text, topic, mentions[0] if mentions else None)


def _build_search(sentence: _Sentence, offered: bool) -> Intent:
    text = sentence.text
    goals = _order_goals(sentence)
    has_parts = len(goals) > 1 or bool(sentence.with_roles("avoid", "origin"))
    if sentence.kind in ("route", "need") or (has_parts and _may_be_directions(sentence)):
        return _pass_whole(sentence)
    if not goals:
        is_plain = sentence.kind == "goal" and not sentence.references
        return _pass_whole(sentence) if is_plain else Decline(text, "unsure")
    if _has_foreign(sentence.with_roles("avoid")):  # It could not keep out of that.
        return Decline(text, "unreadable")
    target = goals[0].mention
    is_sure = sentence.tagging.kinds["goal"] >= _MIN_LONE_WORD_PROBABILITY and sentence.is_english
    if len(plain_words(text)) == 1 and not (goals[0].linked or target.place or is_sure):
        return Decline(text, "unsure")
    if _is_blank(target) and not (offered or has_parts) and target.which in ("", "any"):
        is_plain = sentence.kind == "goal" and not target.ordinal
        return _pass_whole(sentence) if is_plain else Decline(text, "unsure")
    is_answer = offered and target.which != "other" and not (target.room or target.thing)
    corrects = sentence.tagging.correct and not is_answer
    is_mended = goals[0].misspelt and not (_has_more(sentence) or sentence.tagging.chore)
    is_whole = sentence.is_english and not (has_parts or corrects or is_mended)
    intent = _in_sequence(text, [_build_goal(sentence, goal, is_whole) for goal in goals])
    return Correct(text, intent) if corrects and not isinstance(intent, Decline) else intent


def _may_be_directions(sentence: _Sentence) -> bool:
    """Taking a route or a description apart ruins it, so any doubt leaves it whole."""
    is_doubtful = sentence.tagging.kinds["route"] > _MAX_ROUTE_PROBABILITY
    is_chore = sentence.tagging.chore == "work" and not re.search(r"\bthen\b", sentence.text)
    needs_map = sentence.with_roles("avoid", "back", "home") or any(
        _has_name(reference.mention) for reference in sentence.references
    )
    is_doubtful |= is_chore and not needs_map
    is_doubtful |= len(words_of(sentence.text)) > _MAX_SEQUENCE_WORDS
    return sentence.is_english and (is_doubtful or patterns.is_route(sentence.text))


def _pass_whole(sentence: _Sentence) -> Search | Decline:
    """Directions, descriptions and needs are for the policy, which reads only English."""
    text = sentence.text
    if not sentence.is_english:
        return Decline(text, "unreadable")
    if sentence.kind == "need":
        return Search(text, vague=patterns.is_vague(text))
    return Search(text, patterns.is_vague(text), chore=_CHORES[sentence.tagging.chore])


def _order_goals(sentence: _Sentence) -> list[Reference]:
    goals: list[Reference] = []
    latest = 0  # Where the latest goal that was said in its turn now stands.
    for reference in sentence.with_roles("goal", "earlier", "back", "home"):
        mention = reference.mention
        is_pronoun = reference.role == "goal" and _is_blank(mention)
        if goals and (is_pronoun or (mention.thing and _has_more(sentence))):
            continue  # The "one" of "the far one", or the sink that is to be cleaned.
        if reference.role == "earlier" and goals:
            goals.insert(latest, reference)
            latest += 1
        else:
            latest = len(goals)
            goals.append(reference)
    return goals


def _build_goal(sentence: _Sentence, goal: Reference, is_whole: bool) -> Motion:
    """With `is_whole`, the policy reads the person's own text, and else a plain command."""
    if goal.role in ("back", "home"):
        return GoBack(sentence.text) if goal.role == "back" else GoHome(sentence.text)
    mention = goal.mention
    text = sentence.text if is_whole or is_foreign(mention) else f"go to {goal.english}"
    avoid = tuple(reference.mention for reference in sentence.with_roles("avoid"))
    chore = _CHORES[sentence.tagging.chore]
    if mention.place and not (mention.which or mention.relation):
        return GoTo(text, mention.place, avoid=avoid, chore=chore)
    needs_map = mention.which == "other" or _has_name(mention)
    says_more = is_whole and (_has_more(sentence) or len(words_of(text)) > _MAX_TARGET_WORDS)
    return Search(
        text=text,
        vague=is_whole and not _has_name(mention) and patterns.is_vague(text),
        target=mention if needs_map or not says_more else None,
        avoid=avoid,
        chore=chore,
    )


def _in_sequence(text: str, goals: Sequence[Motion]) -> Motion | GoalSequence | Decline:
    if len(goals) > 1:
        return GoalSequence(text, tuple(goals))
    return goals[0] if goals else Decline(text, "unsure")


def _has_more(sentence: _Sentence) -> bool:
    return sentence.tagging.more or sentence.tagging.chore == "work"


def _has_foreign(references: Iterable[Reference]) -> bool:
    return any(is_foreign(reference.mention) for reference in references)


def _has_name(mention: Mention | None) -> bool:
    return mention is not None and (bool(mention.place) or _has_name(mention.landmark))


def _is_blank(mention: Mention) -> bool:
    return not (mention.room or mention.thing or mention.place or mention.landmark)


def _apply_taught(
    intent: Intent, text: str, names: Mapping[str, str], taught: Mapping[str, str]
) -> Intent:
    """A taught request overrules a search, a refusal, a name, or a sequence's last goal."""
    if not taught:
        return intent
    if isinstance(intent, Correct):
        goal: Any = _apply_taught(intent.goal, intent.goal.text, names, taught)
        return replace(intent, goal=goal)
    if not isinstance(intent, Search | GoTo | Decline | GoalSequence):
        return intent
    target = intent.target if isinstance(intent, Search) else None
    if target and target.room in ROOMS and not (target.personal or is_nickname(target.text)):
        # What "my bedroom" was taught to mean says nothing of "the bedroom". "The den" is mine.
        taught = {said: at for said, at in taught.items() if said == text or not is_personal(said)}
    place = taught.get(text) or _find_taught(text, names, taught)
    if isinstance(intent, GoalSequence):
        goals = [_apply_taught(goal, goal.text, names, taught) for goal in intent.goals]
        last = GoTo(text, place, taught=True) if place else goals[-1]
        every: Any = (*goals[:-1], last)
        return replace(intent, goals=every)
    if isinstance(intent, Decline):
        return GoTo(text, place, taught=True) if place else intent
    place = place or (intent.text != text and _find_taught(intent.text, names, taught)) or None
    return GoTo(text, place, True, intent.avoid, intent.chore) if place else intent


def _find_taught(text: str, names: Mapping[str, str], taught: Mapping[str, str]) -> str | None:
    """A name or a negation is overruled only by a taught request that holds it too."""
    named = [name for name in names.values() if find_phrase(name, text) >= 0]
    candidates = {
        request: place
        for request, place in taught.items()
        if all(find_phrase(name, request) >= 0 for name in named)
        and _is_negated(request) == _is_negated(text)
    }
    return taught_place(text, candidates)


def _is_negated(text: str) -> bool:
    return bool(_NEGATION.search(" ".join(words_of(text))))
