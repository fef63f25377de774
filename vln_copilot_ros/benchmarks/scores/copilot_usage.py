"""Counts and records the questions that a run put to its copilot."""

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
    """Summarises the guidance of all episodes, for metrics.json.

    `seconds_per_question` leaves out the answers that came from the cache.
    """
    answers = [answer for episode in episodes for answer in episode]
    seconds = [answer.seconds for answer in answers if not answer.cached]
    return {
        "models": sorted({answer.model for answer in answers} - {""}),
        "questions_per_episode": len(answers) / len(episodes),
        "seconds_per_question": fmean(seconds) if seconds else None,
        "cached": len(answers) - len(seconds),
        "failures": sum(bool(answer.failure) for answer in answers),
        "kinds": dict(Counter(answer.kind for answer in answers if not answer.failure)),
    }


def question_summary(copilot: dict[str, Any]) -> str:
    """Formats the "copilot" part of a report for a terminal."""
    text = (
        f"copilot {' and '.join(copilot['models']) or 'on'}, guidance {copilot['guidance']}: "
        f"{copilot['questions_per_episode']:.2f} questions an episode"
    )
    if (seconds := copilot["seconds_per_question"]) is not None:
        text += f", {seconds:.1f} s each"
    if cached := copilot["cached"]:
        text += f", {cached:,} from the cache"
    if failures := copilot["failures"]:
        text += f"\nthe copilot FAILED in {failures:,} episodes, which went on unaided"
    return text


def write_questions(heard: Sequence[tuple[Episode, Sequence[Guidance]]], path: Path) -> None:
    """Writes a JSON file of the episodes in `heard`, each with the guidance that it got."""
    rows = [
        {"id": episode.id, "instruction": episode.instruction, "guidance": [*map(asdict, answers)]}
        for episode, answers in heard
    ]
    write_json(path, {"format_version": 1, "episodes": rows})
