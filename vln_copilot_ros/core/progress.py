"""Progress of long work, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, title: str, **options: Any) -> tqdm:
    """A bar on a terminal. Logs and `ros2 launch` show whole lines, so they get one each 10 s."""
    if sys.stderr.isatty():
        return tqdm(items, title, **options)
    return tqdm(items, title, file=_Lines(), mininterval=10, ncols=0, **options)


class _Lines:
    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
