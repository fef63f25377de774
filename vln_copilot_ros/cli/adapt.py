"""Fine-tune a policy on a robot's saved map, and write a new bundle. The old one is kept."""

from argparse import ArgumentParser, Namespace

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import run_folder
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.learning.settings import OfflineSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("map", type=user_path, metavar="MAP", help="the map's .sqlite file")
    parser.add_argument(
        "--out", type=user_path, metavar="DIR", help="the new bundle (default: in runs/)"
    )
    add_options(parser, OfflineSettings, "fine-tuning")


def run(arguments: Namespace) -> None:
    for module in ("torch", "onnx", "safetensors"):
        require(module, "adapting")
    from vln_copilot_ros.learning.adaptation.offline import adapt_offline

    settings = read_options(arguments, OfflineSettings)
    out = arguments.out or run_folder("adapt")
    verdict = adapt_offline(arguments.map, settings, out)
    for key, title in (("held_back", "held back"), ("taught_requests", "of taught requests")):
        if judged := verdict[key]:
            print(f"on {judged['routes']:,} routes {title}:")
            for metric in ("sr", "spl"):
                line = "{before:8.1f} ->{after:6.1f} {change:+6.1f}  ({low:+.1f} to {high:+.1f})"
                print(f"{metric.upper():>8}{line.format(**judged[metric])}")
    if verdict["recommended"]:
        print(f"recommended: launch with policy:={out}")
    else:
        print(f"not recommended: keep {settings.policy}. The new bundle is {out}")
