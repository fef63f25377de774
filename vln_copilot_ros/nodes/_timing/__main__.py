"""The child process of `sections.time_nodes`. It prints one section's figures as JSON."""

import json
import sys

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes._timing.deciding import time_decisions
from vln_copilot_ros.nodes._timing.stopping import time_stops

if __name__ == "__main__":
    section, models = sys.argv[1], CaptionSettings.model_validate_json(sys.argv[2])
    try:
        print(json.dumps(time_stops() if section == "stopping" else time_decisions(models)))
    except VlnError as error:
        sys.exit(str(error))
