"""The nodes' entry points. `python -m vln_copilot_ros.nodes.main NODE` runs one too."""

import logging
import signal
import sys
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.nodes.common.availability import require_ros

_EXTRAS = dict.fromkeys(("captioner", "console", "motion", "panorama"), "vision")
_EXTRAS["house_sim"] = "demo"


def run(*names: str) -> int:
    """Runs the named nodes in this process, until one ends or SIGINT or SIGTERM comes.

    Returns the exit status: 0, or 2 after printing an error.
    """
    stopping = _catch_signals()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vln_copilot_ros").setLevel(logging.INFO)
    try:
        require_ros()
        for name in _EXTRAS.keys() & names:
            require_extra(_EXTRAS[name], f"the {name} node")
        from vln_copilot_ros.nodes.common.base import serve

        serve([*map(_import_node, names)], stopping)
    except (VlnError, OSError) as error:
        print(f"{', '.join(names)}: error: {error}", file=sys.stderr)
        return 2
    return 0


def _catch_signals() -> Event:
    """Returns an event that SIGINT and SIGTERM set.

    rclpy's own handlers would close the context before a node could wind down. A signal may come
    twice, from the terminal and from launch, and the second handler may interrupt the first.
    Event.set would then deadlock on its own lock, whereas SimpleQueue.put is reentrant.
    """
    stopping = Event()
    signals: SimpleQueue[int] = SimpleQueue()

    def relay() -> None:
        signals.get()
        stopping.set()

    Thread(target=relay, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: signals.put(caught))
    return stopping


def _import_node(name: str) -> Any:
    return getattr(import_module(f"{__package__}.{name}"), name.title().replace("_", "") + "Node")


bag_bridge = partial(run, "bag_bridge")
captioner = partial(run, "captioner")
console = partial(run, "console")
copilot = partial(run, "copilot")
house_sim = partial(run, "house_sim")
motion = partial(run, "motion")
panorama = partial(run, "panorama")
policy = partial(run, "policy")
recorder = partial(run, "recorder")
sim_bridge = partial(run, "sim_bridge")
topo_map = partial(run, "topo_map")
watchdog = partial(run, "watchdog")

if __name__ == "__main__":
    raise SystemExit(run(sys.argv[1]))
