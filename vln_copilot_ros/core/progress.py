"""Shows the progress of long work on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, title: str, **options: Any) -> tqdm:
    """Wraps `items` in a tqdm progress bar, to which `options` are passed.

    Logs and `ros2 launch` show only whole lines, so off a terminal it prints one every 10 s.
    """
    if sys.stderr.isatty():
        return tqdm(items, title, **options)
    return tqdm(items, title, file=_Lines(), mininterval=10, ncols=0, **options)


class _Lines:
    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
