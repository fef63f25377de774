"""Times the reading of instructions, in a new process that has one core and cannot use PyTorch."""

import json
import os
import subprocess
import sys
import time
from statistics import median

from vln_copilot_ros.core.errors import MissingDependencyError, VlnError

LIMIT_MS = 30

_DEADLINE_S = 1800  # The encoder may have to be downloaded.
_MISSING = 3  # The child's exit status.
# Each is filled with each room, so that no text comes twice and no cache can answer.
_WORDINGS = (
    "go to the {}",
    "where did you see the lamp in the {}?",
    "please stay out of the {} from now on",
    "bring me the towel from the {}, not the one in the hall, and then come back",
    "Walk past the sofa and turn left at the stairs. Go down the hallway to the second door on "
    "your right, enter the {}, and wait next to the plant by the window.",
)
_ROOMS = ("kitchen", "bathroom", "bedroom", "office", "garage", "nursery", "gym", "living room")


def time_parsing() -> dict[str, float]:
    """Returns milliseconds of processor time by name, so waiting for a busy core is left out.

    Raises:
        MissingDependencyError: The parser's model is absent.
    """
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__], capture_output=True, text=True, timeout=_DEADLINE_S
        )
    except subprocess.TimeoutExpired as error:
        raise VlnError(f"parsing was not timed within {_DEADLINE_S} s") from error
    if child.returncode:
        kind = MissingDependencyError if child.returncode == _MISSING else VlnError
        raise kind("\n".join(["parsing could not be timed:", *child.stderr.splitlines()[-3:]]))
    figures: dict[str, float] = json.loads(child.stdout.splitlines()[-1])
    return figures


def _measure() -> dict[str, float]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sys.modules["torch"] = None  # type: ignore[assignment]  # Importing it now fails.
    from vln_copilot_ros.language.parser import parse

    def time_ms(text: str) -> float:
        began = time.process_time()
        parse(text)
        return 1000 * (time.process_time() - began)

    first_ms = time_ms("find the piano")
    medians = [median(time_ms(wording.format(room)) for room in _ROOMS) for wording in _WORDINGS]
    return {
        "the first, which loads the model": first_ms,
        "a command (median)": median(medians[:-1]),
        "directions of 33 words (median)": medians[-1],
    }


if __name__ == "__main__":
    try:
        print(json.dumps(_measure()))
    except MissingDependencyError as missing:
        print(missing, file=sys.stderr)
        sys.exit(_MISSING)
