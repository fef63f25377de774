"""Run a policy again on a recording, or map an ordinary bag and find routes. It needs no ROS."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError, VlnError
from vln_copilot_ros.core.files import run_folder
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import AskingSettings, CaptionSettings, CopilotSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.replay.settings import DriveSettings, Models, ReplaySettings

if TYPE_CHECKING:
    from vln_copilot_ros.worlds.bags.bag import Bag


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "bag", type=user_path, metavar="BAG", help="a bag's folder, or one .mcap or .db3"
    )
    text = "only list what the bag holds, and what it lacks"
    parser.add_argument("--inspect", action="store_true", help=text)
    add_options(parser, ReplaySettings, "the replay")
    add_options(parser, CaptionSettings, "captioning again, if any of these is given", {"provider"})
    text = "the language model (default: recorded, which reuses the recorded answers)"
    parser.add_argument("--copilot", metavar="recorded|off|default|MODEL|URL", help=text)
    add_options(parser, CopilotSettings, "the copilot", without={"provider", "copilot"})
    add_options(parser, AskingSettings, "asking the copilot, instead of as recorded")
    add_options(parser, DriveSettings, "reading an ordinary bag (default: what is found in it)")


def run(arguments: Namespace) -> None:
    from vln_copilot_ros.replay.comparison import summary
    from vln_copilot_ros.replay.run import replay
    from vln_copilot_ros.worlds.bags.bag import open_bag

    captions = read_options(arguments, CaptionSettings)
    if captions.model_fields_set - {"provider"}:
        vars(arguments).setdefault("perception", "rerun")
    if "instruction" in arguments:
        check_instruction(arguments.instruction)
    named = (arguments.copilot or "recorded").lower() != "recorded"
    copilot = read_options(arguments, CopilotSettings) if named else None
    models = Models(captions, copilot, read_options(arguments, AskingSettings))
    settings = read_options(arguments, ReplaySettings)
    drive = read_options(arguments, DriveSettings)
    with open_bag(arguments.bag) as bag:
        if arguments.inspect:
            return _inspect(bag, drive, settings.namespace)
        out = settings.out or run_folder("replay")
        print(summary(replay(bag, settings, drive, models, out), out))


def _inspect(bag: "Bag", drive: DriveSettings, namespace: str) -> None:
    total = sum(topic.messages for topic in bag.topics)
    print(f"{bag.path}: {total:,} messages over {bag.seconds:,.1f} s")
    width = max(len(topic.name) for topic in bag.topics)
    for name, kind, messages in bag.topics:
        print(f"{messages:9,}  {name:{width}}  {kind}")
    for loss in bag.losses:
        print(f"note: {loss}")
    print("\nDeciding again:", _judge_recording(bag, namespace))
    print("Mapping from the sensors:", _judge_drive(bag, drive, namespace))


def _judge_recording(bag: "Bag", namespace: str) -> str:
    from vln_copilot_ros.messages.topics import OWN_TOPICS
    from vln_copilot_ros.replay.run import _open_recording, own_namespace

    needed = [OWN_TOPICS[name] for name in ("episode", "observation", "decision")]
    if absent := [kind for kind in needed if not bag.named(kind)]:
        return f"missing {', '.join(absent)}"
    try:
        with _open_recording(bag, own_namespace(bag, namespace) or ""):
            return "possible"
    except VlnError as error:
        return f"refused: {error}"


def _judge_drive(bag: "Bag", drive: DriveSettings, namespace: str) -> str:
    from vln_copilot_ros.replay.maps import _check_drive
    from vln_copilot_ros.replay.survey import survey

    try:
        found = survey(bag, drive, namespace)
    except InputError as error:
        return f"refused: {error}"
    details = [f"{role.replace('_', ' ')}: {name}" for role, name in found.roles().items()]
    details += [f"missing {lack}" for lack in found.missing]
    details += [f"note: {note}" for note in found.notes]
    verdict = "not possible" if found.missing else "possible"
    try:
        if not found.missing:
            _check_drive(bag, found)
    except VlnError as error:
        verdict = f"refused: {error}"
    return "\n  ".join([verdict, *details])
