"""Puts many questions to a language model in parallel, for work that no robot waits for."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from vln_copilot_ros.copilot.models.base import LanguageModel
from vln_copilot_ros.core.errors import CopilotError
from vln_copilot_ros.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

_MAX_FAILURES_IN_A_ROW = 5


def ask_each(model: LanguageModel, ask: Callable[[T], R], items: Sequence[T]) -> list[R | None]:
    """Calls `ask` on each item, in as many threads as the model can serve at once.

    Returns:
        The results in the items' order, with None where `ask` raised a CopilotError.

    Raises:
        CopilotError: Five items in a row failed, or all of them did.
    """
    results: list[R | None] = []
    pool = ThreadPoolExecutor(model.parallel)
    failures = 0
    try:
        futures = [pool.submit(ask, item) for item in items]
        for future in progress(futures, "asking", unit="question"):
            try:
                results.append(future.result())
                failures = 0
            except CopilotError as error:
                results.append(None)
                failures += 1
                if failures == min(_MAX_FAILURES_IN_A_ROW, len(items)):
                    raise CopilotError(f"{error}. The replies so far are cached") from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
