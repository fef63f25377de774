"""Records a run that has no ROS, as the `recorder` node would."""

from collections.abc import Callable
from dataclasses import replace

from vln_copilot_ros.core.errors import BlockedError, VlnError
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Step
from vln_copilot_ros.core.settings import AskingSettings
from vln_copilot_ros.memory.narration import RECORDING_FORMAT, EpisodeNote
from vln_copilot_ros.memory.recall import snapshot_fields
from vln_copilot_ros.messages.topics import OWN_TOPICS
from vln_copilot_ros.perception.images import decompress_colour, jpeg
from vln_copilot_ros.perception.panorama import Panorama, Shot
from vln_copilot_ros.policy.base import PolicyInfo
from vln_copilot_ros.worlds.bags.writer import BagWriter

Fields = dict[str, object]


class Tape:
    """A Narrator's Audience. `now` is the run's clock."""

    def __init__(
        self,
        bag: BagWriter,
        now: Callable[[], float],
        policy: PolicyInfo,
        max_steps: int,
        min_confidence: float = 0,
        asking: AskingSettings | None = None,
    ) -> None:
        self._bag, self._now, self._step = bag, now, Step("", 0)
        limits = {"max_steps": max_steps, "min_confidence": min_confidence}
        self._policy = vars(policy) | limits | {"asking": [dict(asking)] if asking else []}

    def listeners(self) -> set[object]:
        return {self}

    def hear_episode(self, note: EpisodeNote) -> None:
        fixed = {"format_version": RECORDING_FORMAT, "policy": self._policy}
        self.write("episode", vars(note) | snapshot_fields(note.recall) | fixed)

    def hear_recollection(self, map_id: str, number: int, observation: Observation) -> None:
        told = {"map_id": map_id, "number": number, "observation": _fields(observation)}
        self.write("recollection", told)

    def look(self, look: Callable[[Step], Observation], step: Step) -> Observation:
        self._step = step
        try:
            observation = look(step)
        except VlnError as error:
            self.write("look_failure", {"step": step, "fault": _fault(error)})
            raise
        self.write("observation", _fields(observation) | {"step": step})
        return observation

    def follow(self, follow: Callable[[Decision], None], decision: Decision) -> None:
        self._decision(decision)
        try:
            follow(decision)
        except VlnError as error:
            self.write("arrival", {"step": decision.step, "fault": _fault(error)})
            raise
        self.write("arrival", {"step": decision.step, "place": decision.target})

    def panorama(self, panorama: Panorama) -> Panorama:
        """Of the latest look. It comes back as a captioner node would get it, through JPEG."""
        shots = [(s.yaw, s.elevation, s.field_rad, jpeg(s.pixels)) for s in panorama.shots]
        self.write("panorama", vars(panorama) | {"step": self._step, "shots": shots})
        sent = tuple(Shot(*shot[:3], decompress_colour(shot[3])) for shot in shots)
        return replace(panorama, shots=sent)

    def guidance(self, step: Step, guidance: Guidance) -> None:
        self.write("guidance", vars(guidance) | {"step": step})

    def _decision(self, decision: Decision) -> None:
        scores = decision.scores
        lists = {
            "choices": list(scores.places),
            "logits": list(scores.places.values()),
            "facing": [] if decision.facing is None else [decision.facing],
            "guidance": [decision.guidance] if decision.guidance else [],
        }
        self.write("decision", vars(scores) | vars(decision) | lists | {"stop_logit": scores.stop})

    def write(self, topic: str, fields: Fields) -> None:
        now = self._now()
        self._bag.write(f"/{topic}", OWN_TOPICS[topic], now, fields | header(now, "map"))


def header(stamp: float, frame: str) -> Fields:
    return {"header": (divmod(round(stamp * 1e9), 10**9), frame)}


def _fault(error: VlnError) -> Fields:
    edge = error.edge if isinstance(error, BlockedError) else None
    return {"message": str(error), "blocked_edge": edge}


def _fields(observation: Observation) -> Fields:
    if (features := observation.features) is None:
        return vars(observation)
    widths = {"view_width": features.views.shape[1], "box_width": features.boxes.shape[1]}
    return vars(replace(observation, features=None)) | {"features": vars(features) | widths}
