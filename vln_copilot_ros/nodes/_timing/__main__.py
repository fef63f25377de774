"""The child process of `sections.time_nodes`. It prints one section's figures as JSON."""

import json
import sys
from collections.abc import Callable
from typing import Any

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes._timing.console import time_console
from vln_copilot_ros.nodes._timing.deciding import time_decisions
from vln_copilot_ros.nodes._timing.long_life import time_long_life
from vln_copilot_ros.nodes._timing.stopping import time_stops

if __name__ == "__main__":
    section, models = sys.argv[1], CaptionSettings.model_validate_json(sys.argv[2])
    sections: dict[str, Callable[[], dict[str, Any]]] = {
        "stopping": time_stops,
        "nodes": lambda: time_decisions(models),
        "console": lambda: time_console(models),
        "long-life": lambda: time_long_life(models),
    }
    try:
        print(json.dumps(sections[section]()))
    except VlnError as error:
        sys.exit(str(error))
