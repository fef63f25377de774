"""One episode from its text to its outcome: stores it, reads it, and gives it an ending."""

import re
from contextlib import suppress
from dataclasses import replace

from vln_copilot_ros._dialogue.choices import is_elliptical
from vln_copilot_ros._dialogue.context import EpisodeContext, Reply
from vln_copilot_ros._dialogue.dialogue import Dialogue
from vln_copilot_ros._dialogue.wording import as_sentence, with_warning
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.cancellation import EpisodeHandle
from vln_copilot_ros.core.records import MapSnapshot, Outcome, RobotPose, Status, Step
from vln_copilot_ros.events import EpisodeEnded, EpisodeStarted, Event, Guided, Listener, Observed
from vln_copilot_ros.language.intents import (
    Correct,
    Decline,
    GoalSequence,
    GoBack,
    GoHome,
    GoTo,
    Intent,
    KeepOut,
    Mention,
    Question,
    Search,
    Stop,
    is_foreign,
    subgoals,
)
from vln_copilot_ros.language.parser import parse
from vln_copilot_ros.language.stop_words import match_stop
from vln_copilot_ros.language.vocabulary import OBJECTS
from vln_copilot_ros.memory._moving import unmoved_id
from vln_copilot_ros.messages.faults import _GIVING_WAY
from vln_copilot_ros.navigator import Navigator, World
from vln_copilot_ros.perception.objects import mentions_object

# The status of each error, and the ending that the map stores for it. Any other has "failed".
_ENDINGS: dict[type[BaseException], tuple[Status, str]] = {
    KeyboardInterrupt: ("stopped", "cancelled"),
    errors.CancelledError: ("stopped", "cancelled"),
    errors.StoppedError: ("stopped", "cancelled"),
    errors.DeclinedError: ("declined", "stopped"),
    errors.NotFoundError: ("not_found", "not found"),
    errors.BlockedError: ("failed", "blocked"),
}
_BY_ID = re.compile(r"go to the place with the id (\S+)", re.IGNORECASE)
_STOPPED = {
    "replaced": "I have stopped, for a later instruction",
    "shutdown": "I have stopped, as I am shutting down",
    "battery": "I have stopped, as my battery is low, and will go home",
}


class EpisodeRunner:
    """Runs an agent's episodes, one at a time. Each leaves its outcome in the navigator."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._dialogue = Dialogue()
        self._map: tuple[str, int] | None = None
        self._last_place = ""
        self._warning = ""  # The episode's first, about a sensor.

    def run(self, handle: EpisodeHandle, world: World, publish: Listener) -> None:
        """Raises the error that cuts the episode short, once the outcome says so too."""
        navigator = self._navigator
        navigator.outcome = Outcome()
        navigator.asker.begin_episode()
        if cancelled := handle.error():  # It never began.
            navigator.outcome = _outcome_of(cancelled, handle)
            raise cancelled
        try:
            snapshot = navigator.memory.begin_episode(
                handle.episode, handle.label, handle.instruction
            )
        except errors.VlnError as error:
            navigator.outcome = _outcome_of(error, handle)
            if isinstance(error, errors.CancelledError):
                with suppress(errors.VlnError):  # A remote map may or may not have begun it.
                    navigator.memory.end_episode(handle.episode, "cancelled", navigator.outcome)
            raise
        episode = self._open(handle, world, snapshot, publish)
        try:
            intent = self._read(handle, episode)
            reply = self._respond(intent, episode)
        except BaseException as error:
            with suppress(Exception):  # The first error is the one to report.
                self._end(episode, _reply_to(error, handle), error)
            raise
        if not _asks_for_object(intent, navigator.outcome.box):
            navigator.outcome = replace(navigator.outcome, box=None)
        self._end(episode, reply)

    def _open(
        self, handle: EpisodeHandle, world: World, snapshot: MapSnapshot, publish: Listener
    ) -> EpisodeContext:
        is_fresh = snapshot.recent == ()  # Any other memory holds this very instruction.
        if is_fresh or self._map != (unmoved_id(snapshot.map_id), snapshot.first):
            self._map = unmoved_id(snapshot.map_id), snapshot.first
            self._dialogue = Dialogue()
            self._last_place = ""
        self._warning = ""

        def note_and_publish(event: Event) -> None:
            if isinstance(event, Observed):
                self._warning = self._warning or event.observation.warning
            publish(event)

        return EpisodeContext(
            id=handle.episode,
            navigator=self._navigator,
            world=world,
            snapshot=snapshot,
            publish=note_and_publish,
            may_ask=handle.may_ask,
            last_place=self._last_place,
        )

    def _read(self, handle: EpisodeHandle, episode: EpisodeContext) -> Intent:
        snapshot = episode.snapshot
        text = handle.instruction
        by_id = _BY_ID.fullmatch(text.strip())
        intent = (
            match_stop(text)
            or (by_id and GoTo(text, by_id[1]))
            or parse(
                text,
                snapshot.names,
                snapshot.taught,
                offered=self._dialogue.is_asking,
                subject=self._dialogue.subject,
            )
        )
        started = EpisodeStarted(
            episode=handle.episode,
            label=handle.label,
            instruction=text,
            intent=intent,
            snapshot=snapshot,
            pose=episode.pose(),
            may_ask=handle.may_ask,
        )
        episode.publish(started)
        return intent

    def _respond(self, intent: Intent, episode: EpisodeContext) -> Reply:
        if isinstance(intent, Stop):  # It needs no model, and so not the map's embeddings either.
            return self._dialogue.stop(intent)
        self._navigator.begin(episode.id, episode.snapshot, episode.publish, episode.may_ask)
        try:
            return self._dialogue.respond(self._translate(intent, episode), episode)
        except errors.DeclinedError as refusal:
            return Reply("declined", str(refusal))

    def _translate(self, intent: Intent, episode: EpisodeContext) -> Intent:
        """The intent of the copilot's plain sentence, in place of a vague or unread one."""
        goal = intent.goal if isinstance(intent, Correct) else intent
        step = Step(episode.id, 0)
        answer = None
        if any(isinstance(each, Search) and is_foreign(each.target) for each in subgoals(goal)):
            answer = self._navigator.asker.intent(step, goal.text)
        elif isinstance(goal, Search | GoalSequence) and goal.vague:
            if not (isinstance(goal, Search) and goal.target and self._has_context(goal.target)):
                answer = self._navigator.asker.translation(step, goal.text)
        elif isinstance(goal, Decline) and goal.reason != "chat":
            answer = self._navigator.asker.intent(step, goal.text)
        if answer:
            episode.publish(Guided(step, answer))
        if not (answer and answer.text.strip()):
            return intent
        plain = parse(answer.text, episode.snapshot.names)
        if isinstance(plain, Search | GoTo | GoalSequence):
            return replace(intent, goal=plain) if isinstance(intent, Correct) else plain
        # A model's words never lift a rule, erase anything or drive the robot blindly.
        is_harmless = isinstance(plain, Question | KeepOut | GoBack | GoHome)
        return plain if is_harmless and isinstance(intent, Decline) else intent

    def _has_context(self, target: Mention) -> bool:
        """Whether it leans on the conversation, the owner or the map, which no copilot knows."""
        points_back = is_elliptical(target) and bool(target.ordinal or target.which)
        mark = target.landmark
        is_described = bool(mark and (mark.room or mark.place or mark.thing in OBJECTS))
        return self._dialogue.is_asking or points_back or target.personal or is_described

    def _end(
        self, episode: EpisodeContext, reply: Reply, error: BaseException | None = None
    ) -> None:
        navigator = self._navigator
        here = self._last_place = episode.here()
        navigator.outcome = outcome = replace(
            navigator.outcome,
            path=navigator.outcome.path or tuple(filter(None, [here])),
            guidance=tuple(navigator.asker.heard),
            status=reply.status,
            reply=as_sentence(with_warning(reply.text, self._warning)),
            room=navigator.rooms.label_of(here),
            pose=episode.pose() or self._pose_at(here),
            sightings=reply.sightings,
        )
        ending = _ENDINGS.get(type(error), ("", "failed"))[1] if error else "stopped"
        try:
            navigator.memory.end_episode(episode.id, ending, outcome)
        except errors.VlnError as failure:
            if error is None:
                error = failure
                navigator.outcome = replace(outcome, status="failed", reply=as_sentence(str(error)))
            raise
        finally:
            episode.publish(EpisodeEnded(episode.id, ending, navigator.outcome, error))

    def _pose_at(self, place: str) -> RobotPose | None:
        """For a world that does not tell its pose, whose yaw is therefore unknown."""
        known = self._navigator.map
        if place not in known.index:
            return None
        x, y, z = known.positions[known.index[place]].tolist()
        return RobotPose((x, y, z), 0.0, place)


def _outcome_of(error: BaseException, handle: EpisodeHandle) -> Outcome:
    reply = _reply_to(error, handle)
    return Outcome(status=reply.status, reply=as_sentence(reply.text))


def _reply_to(error: BaseException, handle: EpisodeHandle) -> Reply:
    """The world may notice a cancel first, and fail of it."""
    error = handle.error() or error
    status = _ENDINGS.get(type(error), ("failed", ""))[0]
    if status == "stopped" and str(error) == _GIVING_WAY:
        return Reply(status, "I have stopped, as somebody else has given Nav2 a goal")
    if status == "stopped":
        return Reply(status, _STOPPED.get(handle.cancel_reason or "", "I have stopped"))
    if status == "declined":
        return Reply(status, str(error))
    if status == "not_found":
        return Reply(status, f"I did not find it, as {error}")
    return Reply(status, f"I could not do that: {str(error) or type(error).__name__}")


def _asks_for_object(intent: Intent, box: str | None) -> bool:
    """A robot names its boxes by their kind. A benchmark's have only numbers."""
    goal = subgoals(intent)[-1]
    if not box or not isinstance(goal, Search | GoTo):
        return False
    if box in OBJECTS:
        return mentions_object(goal.text, box)
    target = goal.target if isinstance(goal, Search) else None
    return bool(goal.chore or (isinstance(goal, Search) and (not target or target.thing)))
