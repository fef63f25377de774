"""An agent's events as the messages of a recording."""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field, replace
from typing import Any

from vln_copilot_ros import events
from vln_copilot_ros.core.records import MapSnapshot, Observation, Outcome, RobotPose
from vln_copilot_ros.language._describing import describe_intent
from vln_copilot_ros.language.intents import GoTo, Intent, subgoals
from vln_copilot_ros.messages import encode
from vln_copilot_ros.messages.decode import read_snapshot
from vln_copilot_ros.messages.encode import Fields
from vln_copilot_ros.messages.faults import fault_fields

RECORDING_FORMAT = 2


@dataclass(frozen=True)
class EpisodeNote:
    """What an Episode message says. `ending` is empty while the episode runs.

    Of the map's taught requests, `recall` holds only this episode's, if it is one.
    """

    episode: str
    label: str
    instruction: str
    recall: MapSnapshot
    ending: str = ""
    outcome: Outcome = field(default_factory=Outcome)


class EpisodeAnnouncer:
    """A listener that gives a recording its `episode`, `episode_start` and `recollection`s.

    A recollection is a stored observation that an episode starts from. It is sent only if some
    recorder has not heard it yet, as a recollection or as it was made.

    Args:
        policy: The fields of the PolicyInfo message.
        read: Gives the stored observations from one number up to another.
        send: Takes a topic and its message's fields, without a header.
        recorders: Gives something that tells each present recorder from the others.
    """

    def __init__(
        self,
        policy: Fields,
        read: Callable[[int, int], Iterable[Observation]],
        send: Callable[[str, Fields], None],
        recorders: Callable[[], Set[object]],
    ) -> None:
        self._policy = policy
        self._read = read
        self._send = send
        self._recorders = recorders
        self._known_recorders: Set[object] = set()
        self._sent = MapSnapshot("", 0, 0)
        self._note: EpisodeNote | None = None

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.EpisodeStarted):
            self._send_recollections(event.snapshot)
            snapshot = with_own_taught_request(event.snapshot, event.instruction, event.intent)
            self._note = EpisodeNote(event.episode, event.label, event.instruction, snapshot)
            start = start_fields(self._note, event.may_ask, event.pose)
            self._send("episode_start", start | {"understood": describe_intent(event.intent)})
            self._send("episode", episode_fields(self._note, self._policy))
        elif isinstance(event, events.Observed):
            self._sent = replace(self._sent, end=self._sent.end + 1)
        elif isinstance(event, events.EpisodeEnded) and self._note:
            ended = replace(self._note, ending=event.ending, outcome=event.outcome)
            self._note = None
            self._send("episode", episode_fields(ended, self._policy))

    def _send_recollections(self, snapshot: MapSnapshot) -> None:
        recorders = self._recorders()
        same_map = (self._sent.map_id, self._sent.first) == (snapshot.map_id, snapshot.first)
        goes_on = same_map and recorders <= self._known_recorders
        first = self._sent.end if goes_on else snapshot.first
        if recorders:
            for number, seen in enumerate(self._read(first, snapshot.end), first):
                self._send("recollection", recollection_fields(snapshot.map_id, number, seen))
        self._known_recorders = recorders
        self._sent = snapshot


def step_message(event: events.Event) -> tuple[str, Fields] | None:
    """The topic and the fields of a step's event. Over ROS, the nodes send these to one another."""
    if isinstance(event, events.EpisodeStarted | events.EpisodeEnded | events.TurnedAside):
        return None
    if isinstance(event, events.Decided):
        return "decision", encode.decision_fields(event.decision)
    step = {"step": encode.step_fields(event.step)}
    match event:
        case events.Observed():
            return "observation", step | encode.observation_fields(event.observation)
        case events.LookFailed():
            return "look_failure", step | {"fault": fault_fields(event.error)}
        case events.Guided():
            return "guidance", step | encode.guidance_fields(event.guidance)
        case events.Arrived():
            return "arrival", step | {"place": event.place}
        case events.MoveFailed():
            return "arrival", step | {"fault": fault_fields(event.error)}


def with_own_taught_request(snapshot: MapSnapshot, instruction: str, intent: Intent) -> MapSnapshot:
    """The snapshot as a recording keeps it: with no taught request but this instruction."""
    goal = subgoals(intent)[-1]
    taught = {instruction: goal.place} if isinstance(goal, GoTo) and goal.taught else {}
    return replace(snapshot, taught=taught, recent=None)


def episode_fields(note: EpisodeNote, policy: Fields) -> Fields:
    """The message has no field for a taught request, and lists it as one more name of its place."""
    fields = encode.snapshot_fields(note.recall)
    fields["named_places"] += note.recall.taught.values()
    fields["names"] += note.recall.taught
    return fields | {
        "format_version": RECORDING_FORMAT,
        "episode": note.episode,
        "label": note.label,
        "instruction": note.instruction,
        "policy": policy,
        "ending": note.ending,
        "outcome": encode.outcome_fields(note.outcome),
    }


def start_fields(note: EpisodeNote, may_ask: bool = False, pose: RobotPose | None = None) -> Fields:
    """An EpisodeStart message. Its pose is in the frame of the message's own header."""
    return {
        "episode": note.episode,
        "may_ask": may_ask,
        "rules": [*map(encode.rule_fields, note.recall.rules)],
        "home": note.recall.home,
        "contacts": [*map(encode.contact_fields, note.recall.contacts)],
        "pose": encode.pose_fields(pose, {}),
    }


def read_episode_snapshot(message: Any) -> MapSnapshot:
    """The snapshot of an Episode message. A name that is the whole instruction was taught."""
    pairs = list(zip(message.named_places, message.names, strict=False))
    names = {place: name for place, name in pairs if name != message.instruction}
    taught = {name: place for place, name in pairs if name == message.instruction}
    return replace(read_snapshot(message), names=names, taught=taught)


def recollection_fields(map_id: str, number: int, observation: Observation) -> Fields:
    fields = encode.observation_fields(observation)
    return {"map_id": map_id, "number": number, "observation": fields}
