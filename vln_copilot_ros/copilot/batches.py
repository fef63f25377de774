"""Many questions at once, for work that no robot waits for."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from vln_copilot_ros.copilot.models.base import LanguageModel
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_MOST_FAILURES = 5


def ask_each(model: LanguageModel, ask: Callable[[T], R], items: Sequence[T]) -> list[R | None]:
    """None stands for a question that failed. Several failures in a row end the work."""
    results: list[R | None] = []
    pool, failures = ThreadPoolExecutor(model.parallel), 0
    try:
        for future in progress(
            [pool.submit(ask, item) for item in items], "asking", unit="question"
        ):
            try:
                results.append(future.result())
                failures = 0
            except CopilotError as error:
                results.append(None)
                if (failures := failures + 1) == min(_MOST_FAILURES, len(items)):
                    raise CopilotError(f"{error}. The replies so far are cached") from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
