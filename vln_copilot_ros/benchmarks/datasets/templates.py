"""The templates of evaluation's instructions for rooms and objects. Training uses none."""

from itertools import cycle
from pathlib import Path

from vln_copilot_ros.core.files import read_yaml

ROOM_TEMPLATES = (
    "go to the {room}",
    "{room}, please",
    "take me to the {room}",
    "could you head over to the {room}?",
    "wait for me in the {room}",
    "I need you in the {room}",
    "drive into the {room} and stop there",
)
OBJECT_TEMPLATES = (
    "find the {thing}",
    "go and stand by the {thing}",
    "show me where the {thing} is",
    "go to the {room} and check the {thing}",
    "please clean the {thing} in the {room}",
    "meet me at the {thing}",
)
_THING_TEMPLATES = ("find the {}", "bring me the {}", "look for the {}", "go and get my {}")


def _things() -> dict[str, list[str]]:
    """Returns, for each kind of room, requests for things in it that training never names."""
    things = read_yaml(Path(__file__).with_name("things.yaml"), dict[str, list[str]])
    templates = cycle(_THING_TEMPLATES)
    return {room: [next(templates).format(name) for name in things[room]] for room in things}


def needs() -> dict[str, list[str]]:
    """Returns, for each kind of room, instructions that only imply it, such as "I'm thirsty"."""
    return read_yaml(Path(__file__).with_name("needs.yaml"), dict[str, list[str]])
