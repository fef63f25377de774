"""Chooses what to do about an intent, given what has been said before."""

from vln_copilot_ros._dialogue import questions, rules, teaching
from vln_copilot_ros._dialogue.choices import OpenQuestion, find_question
from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.travel import Goals, Traveller
from vln_copilot_ros.language import intents
from vln_copilot_ros.language.intents import Intent

_REFUSALS = {
    "chat": "I cannot help with that; I can go to places, find things and say where I saw them",
    "unreadable": "I could not make out those words; please say them again in plain English",
    "unsure": "I am not sure what you want; tell me which room or thing to go to",
}


class Dialogue:
    """One conversation in one building. What must outlast a restart is kept in the map instead.

    Attributes:
        subject: What the previous instruction asked about, for which "it" may stand in the next.
    """

    def __init__(self) -> None:
        self.subject: intents.Mention | None = None
        self._traveller = Traveller()
        self._question: OpenQuestion | None = None

    @property
    def is_asking(self) -> bool:
        """Whether the next instruction may be the answer to "which one?"."""
        return self._question is not None

    def stop(self, intent: intents.Stop) -> Reply:
        """The robot has already halted, when the instruction was accepted."""
        self._question = None
        if intent.abandon:
            self._traveller.unfinished = ()
        hint = '; say "carry on" and I will' if self._traveller.unfinished else ""
        return Reply("stopped", f"I have stopped{hint}")

    def respond(self, intent: Intent, episode: EpisodeContext) -> Reply:
        """Carry out an intent.

        Raises:
            VlnError: It ended before it was done. A DeclinedError says why it will not be.
        """
        self.subject = intent.subject if isinstance(intent, intents.Question) else None
        question = self._question
        if not isinstance(intent, intents.Decline | intents.Question):
            self._question = None
        answer = intent.goal if isinstance(intent, intents.Correct) else intent
        if question and (goals := question.answered_by(answer, episode)):
            return self._go(goals, episode)
        match intent:
            case intents.Stop():
                return self.stop(intent)
            case intents.Resume():
                return self._resume(episode)
            case intents.Decline():
                return Reply("declined", _REFUSALS[intent.reason])
            case intents.Question():
                return questions.answer(intent, episode)
            case intents.KeepOut():
                return rules.keep_out(intent, episode)
            case intents.AllowIn():
                return rules.allow_in(intent, episode)
            case intents.NameHere():
                return rules.name_here(intent, episode)
            case intents.SetHome():
                return rules.set_home(episode)
            case intents.Forget():
                return teaching.forget(intent, episode)
            case intents.Confirm():
                return _confirm(episode)
            case intents.Correct():
                return self._correct(intent, episode)
        return self._go(_goals_of(intent), episode)

    def _go(self, goals: Goals, episode: EpisodeContext) -> Reply:
        goals = self._traveller.prepare(goals, episode)
        if episode.may_ask and (question := find_question(goals, episode)):
            self._question = question
            self._traveller.unfinished = ()
            return question.ask(episode)
        return self._traveller.travel(goals, episode)

    def _resume(self, episode: EpisodeContext) -> Reply:
        if not (goals := self._traveller.unfinished):
            return Reply("declined", "there is nothing to carry on with")
        return self._traveller.travel(
            self._traveller.prepare(goals, episode), episode, resumed=True
        )

    def _correct(self, intent: intents.Correct, episode: EpisodeContext) -> Reply:
        reply = self._go(_goals_of(intent.goal), episode)
        names_a_place = isinstance(intent.goal, intents.Search | intents.GoTo)
        if reply.status == "arrived" and not reply.is_guess and names_a_place:
            previous = teaching.previous_request(episode)
            if previous and teaching.is_teachable(previous[1]):
                return reply._replace(
                    text=f"{reply.text}, and {teaching.teach(previous[0], episode)}"
                )
        return reply


def _confirm(episode: EpisodeContext) -> Reply:
    previous = teaching.previous_request(episode)
    if not previous and episode.snapshot.recent is not None:
        return Reply("declined", "there is no request of the last hour to confirm")
    episode.look_here()
    if previous and teaching.is_teachable(previous[1], confirmed=True):
        return Reply("answered", teaching.teach(previous[0], episode))
    return Reply("answered", "good")


def _goals_of(intent: intents.Motion | intents.Explore | intents.GoalSequence) -> Goals:
    return intent.goals if isinstance(intent, intents.GoalSequence) else (intent,)
