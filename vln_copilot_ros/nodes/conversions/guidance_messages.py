"""The copilot's records to messages and back."""

from array import array
from dataclasses import asdict

from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.records import Candidate, Guidance, Situation
from vln_copilot_ros.core.settings import AskingSettings


def write_request(
    step: msg.Step, kind: str, situation: Situation, timeout_s: float, header: Header
) -> msg.GuidanceRequest:
    ways = situation.candidates
    return msg.GuidanceRequest(
        header=header,
        step=step,
        kind=kind,
        timeout_s=float(timeout_s),
        instruction=situation.instruction,
        place=situation.place,
        candidates=[msg.Candidate(caption=w.caption, picture=array("B", w.picture)) for w in ways],
        trajectory=list(situation.trajectory),
    )


def read_situation(message: msg.GuidanceRequest) -> Situation:
    ways = tuple(Candidate(way.caption, bytes(way.picture)) for way in message.candidates)
    return Situation(message.instruction, message.place, ways, tuple(message.trajectory))


def write_guidance(guidance: Guidance, **stamp: object) -> msg.Guidance:
    return msg.Guidance(**asdict(guidance) | {"seconds": float(guidance.seconds)}, **stamp)


def write_asking(settings: AskingSettings) -> msg.Asking:
    values = {name: getattr(settings, name) for name in AskingSettings.model_fields}
    numbers = {name: float(values[name]) for name in ("threshold", "copilot_timeout_s")}
    return msg.Asking(**values | numbers)
