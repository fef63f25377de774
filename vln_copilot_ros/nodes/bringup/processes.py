"""Runs nodes as child processes, on a private graph on loopback."""

import ctypes
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CaptionSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
    RunSettings,
    Settings,
)
from vln_copilot_ros.nodes.common.availability import require_ros
from vln_copilot_ros.profiles.layers import (
    OPTIONAL_NODES,
    STACKED_NODES,
    Parameters,
    with_captioner,
    with_copilot,
    write_parameters,
)

_PR_SET_PDEATHSIG = 1
_EXIT_DEADLINE_S = 10
_REMOTE_DISCOVERY_VARIABLES = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS")


def evaluate_over_ros(
    run: RunSettings,
    policy: PolicySettings,
    maps: MapSettings,
    copilot: CopilotSettings,
    asking: AskingSettings,
    captions: CaptionSettings,
    adapt: str = "none",
) -> None:
    """Runs an evaluation through real nodes, as `vln-copilot eval --ros` does."""
    nodes: dict[str, Settings] = {"topo_map": maps, "policy": policy, "sim_bridge": run}
    nodes |= {"copilot": copilot, "captioner": captions}
    parameters = {name: settings.model_dump(mode="json") for name, settings in nodes.items()}
    parameters["policy"] |= asking.model_dump() | {"adapt": adapt}
    run_nodes(with_captioner(with_copilot(parameters)), "sim_bridge")


def run_nodes(nodes: Parameters, leader: str, stacked: bool = False) -> None:
    """Runs nodes until the leader is done, and then stops the rest.

    Args:
        nodes: Each node's parameters.
        leader: The node whose end is the run's end. It has a deadline for each of its waits.
        stacked: Whether the nodes that can share one process do so.

    Raises:
        VlnError: The leader failed, or another node that is needed ended first.
    """
    require_ros()
    environment = private_environment()
    namespace = f"/run_{uuid.uuid4().hex[:8]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        children = {}
        together = {n: own for n, own in nodes.items() if stacked and n in STACKED_NODES}
        commands = {"stack": stack_command(together, folder, namespace)} if together else {}
        for name in (name for name in nodes if name not in together):
            commands[name] = node_command(name, nodes[name], folder, namespace)
        for name, command in commands.items():
            children[name] = start_process(command, environment)
            stack.callback(stop_process, children[name])
        while not (ended := [n for n, child in children.items() if _ends_the_run(n, child.poll())]):
            time.sleep(0.05)
        if (status := children[ended[0]].returncode) or ended[0] != leader:
            raise VlnError(f"the {ended[0]} node ended with status {status}")


def _ends_the_run(name: str, status: int | None) -> bool:
    """The run goes on without an optional node that was lost, but not if it could not start."""
    return status == 2 if name in OPTIONAL_NODES else status is not None


def private_environment() -> dict[str, str]:
    """Returns an environment that keeps ROS on this machine, in a random domain.

    The domain is never the current one, in which a real robot may be running.
    """
    environment = {k: v for k, v in os.environ.items() if k not in _REMOTE_DISCOVERY_VARIABLES}
    taken = environment.get("ROS_DOMAIN_ID")
    domain = random.SystemRandom().choice([str(n) for n in range(1, 101) if str(n) != taken])
    environment |= {"ROS_DOMAIN_ID": domain, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def node_command(
    name: str, parameters: dict[str, object], folder: Path, namespace: str
) -> list[str]:
    """Returns the command that runs one node, and writes its parameter file in `folder`."""
    return _build_command("main", {name: parameters}, folder, namespace)


def stack_command(nodes: Parameters, folder: Path, namespace: str) -> list[str]:
    """Returns the command that runs several nodes in one process, like `node_command`."""
    return _build_command("stack", nodes, folder, namespace)


def _build_command(module: str, nodes: Parameters, folder: Path, namespace: str) -> list[str]:
    write_parameters(nodes, file := folder / f"{'-'.join(nodes)}.yaml")
    arguments = ["--ros-args", "--params-file", str(file), "-r", f"__ns:={namespace}"]
    return [sys.executable, "-m", f"vln_copilot_ros.nodes.{module}", *nodes, *arguments]


def start_process(
    command: list[str], environment: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Starts a child that Ctrl-C does not reach, and that ends when the calling thread does."""
    return subprocess.Popen(
        command, env=environment, start_new_session=True, preexec_fn=_end_with_parent
    )


def stop_process(process: subprocess.Popen[bytes]) -> None:
    """Asks a child to end, and kills it if it has not within 10 s."""
    process.terminate()
    try:
        process.wait(_EXIT_DEADLINE_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait(_EXIT_DEADLINE_S)


def _end_with_parent() -> None:
    """Has Linux end this process with its parent, or an orphan would keep its map locked."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
