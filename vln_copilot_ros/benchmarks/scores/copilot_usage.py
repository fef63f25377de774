"""What a run asked of its copilot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.core.files import write_json
from vln_copilot_ros.core.records import Guidance


def question_metrics(episodes: Sequence[Sequence[Guidance]]) -> dict[str, Any]:
    """Seconds are of the answers that did not come from the cache."""
    heard = [answer for episode in episodes for answer in episode]
    seconds = [answer.seconds for answer in heard if not answer.cached]
    return {
        "models": sorted({answer.model for answer in heard} - {""}),
        "questions_per_episode": len(heard) / len(episodes),
        "seconds_per_question": fmean(seconds) if seconds else None,
        "cached": len(heard) - len(seconds),
        "failures": sum(bool(answer.failure) for answer in heard),
        "kinds": dict(Counter(answer.kind for answer in heard if not answer.failure)),
    }


def question_summary(copilot: dict[str, Any]) -> str:
    seconds, failures = copilot["seconds_per_question"], copilot["failures"]
    return (
        f"copilot {' and '.join(copilot['models']) or 'on'}, guidance {copilot['guidance']}: "
        f"{copilot['questions_per_episode']:.2f} questions an episode"
        + (f", {seconds:.1f} s each" if seconds is not None else "")
        + f", {copilot['cached']:,} from the cache" * bool(copilot["cached"])
        + f"\nthe copilot FAILED in {failures:,} episodes, which went on unaided" * bool(failures)
    )


def write_questions(heard: Sequence[tuple[Episode, Sequence[Guidance]]], path: Path) -> None:
    rows = [
        {"id": episode.id, "instruction": episode.instruction, "guidance": [*map(asdict, answers)]}
        for episode, answers in heard
    ]
    write_json(path, {"format_version": 1, "episodes": rows})
