"""Runs a section in a child process, whose environment keeps it away from any real robot.

This module imports no ROS, so that it can say when ROS is missing.
"""

import json
import logging
import subprocess
import sys
from typing import Literal

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes.bringup.processes import private_environment
from vln_copilot_ros.nodes.common.availability import require_ros

_DEADLINE_S = 1800  # The captioner may have a model to download.


def time_nodes(
    section: Literal["stopping", "nodes", "console", "long-life"], models: CaptionSettings
) -> dict[str, float]:
    """Returns the section's figures by name, and logs why any was left out."""
    require_ros()
    require_extra("vision", "timing the nodes")
    command = [sys.executable, "-m", __package__, section, models.model_dump_json()]
    try:
        child = subprocess.run(
            command, env=private_environment(), capture_output=True, timeout=_DEADLINE_S
        )
    except subprocess.TimeoutExpired as error:
        raise VlnError(f"the nodes were not timed within {_DEADLINE_S} s") from error
    if child.returncode:
        last_lines = child.stderr.decode(errors="replace").splitlines()[-3:]
        raise VlnError("\n".join(["the nodes could not be timed:", *last_lines]))
    figures = {}
    for name, value in json.loads(child.stdout.splitlines()[-1]).items():
        if isinstance(value, str):
            logging.getLogger(__name__).warning("leaving out %s: %s", name, value)
        else:
            figures[name] = value
    return figures
