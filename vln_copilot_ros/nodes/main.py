"""The nodes' entry points. `python -m vln_copilot_ros.nodes.main NODE` runs one too."""

import signal
import sys
from importlib import import_module
from threading import Event

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.nodes.availability import require_ros

_CLASSES = {"policy": "PolicyNode", "sim_bridge": "SimBridgeNode", "topo_map": "TopoMapNode"}


def run(name: str) -> int:
    # rclpy's own handlers would close the context before a node could wind down. A signal may
    # also come twice, from the terminal and from launch, and the second must do no harm.
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        require_ros()
        from vln_copilot_ros.nodes.base import serve

        serve(getattr(import_module(f"{__package__}.{name}"), _CLASSES[name]), stopping)
    except (VlnError, OSError) as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    return 0


def policy() -> int:
    return run("policy")


def sim_bridge() -> int:
    return run("sim_bridge")


def topo_map() -> int:
    return run("topo_map")


if __name__ == "__main__":
    raise SystemExit(run(sys.argv[1]))
