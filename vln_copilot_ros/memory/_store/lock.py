"""The lock that gives a map's file one writer at a time."""

import fcntl
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from vln_copilot_ros.core.errors import MapError


def take_lock(path: Path) -> IO[bytes]:
    """Takes the writer's lock. The kernel frees it when its holder dies, so it is never stale."""
    real = path.resolve()
    lock_path = real.with_name(f".{real.name}.lock")
    try:
        with ExitStack() as on_failure:
            lock = on_failure.enter_context(lock_path.open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            on_failure.pop_all()
    except BlockingIOError as error:
        raise MapError(
            f"the map {path} already has a writer, which holds the lock file {lock_path}; "
            "stop that one first"
        ) from error
    except OSError as error:
        raise MapError(f"cannot use the map's lock file {lock_path}: {error.strerror}") from error
    return lock
