"""Waits for other nodes to start."""

from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.common.waiting import Waiter


class _TimeUpError(WorldError):
    """Ends the wait, after which the missing nodes are known."""


def await_nodes(node: BaseNode, waiter: Waiter, names: set[str], timeout_s: float) -> None:
    """Waits for the diagnostics of the nodes in `names`, which begin once their models are loaded.

    Each is taken out of `names` as it is heard. Call it from the node's working thread.

    Raises:
        WorldError: Some did not start in time. The message names them.
    """
    prefix = node.get_namespace().rstrip("/") + "/"

    def on_diagnostics(message: DiagnosticArray) -> None:
        names.difference_update(status.name.removeprefix(prefix) for status in message.status)

    listen = node.create_subscription, DiagnosticArray, "/diagnostics", on_diagnostics
    node.executor.create_task(*listen, DEPTH)
    with suppress(_TimeUpError):
        waiter.until(lambda: not names, timeout_s, _TimeUpError())
    if missing := ", ".join(sorted(names.copy())):
        raise WorldError(f"these nodes did not start within {timeout_s:g} s: {missing}")
