"""Compares a replay's decisions with the recorded ones, step by step."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from vln_copilot_ros import __version__
from vln_copilot_ros.benchmarks.scores.scoring import FORMAT_VERSION, Report
from vln_copilot_ros.core.files import make_folder, write_json
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Step
from vln_copilot_ros.reports.page import write_report
from vln_copilot_ros.reports.trace import RECORDED_TRACE, TRACE, EpisodeRecord, Note, StepRecord
from vln_copilot_ros.reports.tracer import Tracer, translation
from vln_copilot_ros.worlds.bags.recording import RecordedEpisode, Recording

OPEN_LOOP = (
    "Every figure is open-loop: each decision is made where the recorded run stood. They show "
    "where two runs would part, and not whether the new one would have arrived."
)
_GIVING_UP = ("not found", "blocked")
_MAX_PRINTED = 20  # Episodes that differ. The report has them all.


@dataclass
class Attempt:
    """One run of an episode, either recorded or replayed.

    Attributes:
        seen: The observations, by step number.
        decisions: The decisions, by step number.
        gave_up: The numbers of the steps at which the agent gave up.
        heard: The copilot's answers.
        failure: Why it ended early, or an empty string.
    """

    seen: dict[int, Observation] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict)
    gave_up: set[int] = field(default_factory=set)
    heard: Sequence[Guidance] = ()
    failure: str = ""


class ReplayComparison:
    """Counts the decisions that differ, and writes a trace of the recording and one of the replay.

    Args:
        recording: The recorded run.
        out: The folder for the traces, metrics.json and report.html.
        policy: The name of the replay's policy.
    """

    def __init__(self, recording: Recording, out: Path, policy: str) -> None:
        make_folder(out)
        self._recording = recording
        self._out = out
        self._started = time.monotonic()
        self._replay_trace = Tracer(out / TRACE, f"replay with {policy}")
        self._recorded_trace = Tracer(
            out / RECORDED_TRACE, f"recording of {recording.episode(1).policy}"
        )
        self._counts = Counter[str]()
        self._labels = Counter[str]()
        self._largest_gap = 0.0

    def close(self) -> None:
        self._replay_trace.close()
        self._recorded_trace.close()

    def add(self, episode: RecordedEpisode, attempt: Attempt) -> None:
        """Compare an episode's replay with its recording, and write both to the traces."""
        recorded = self._read_recorded(episode)
        then = _trace_steps(self._recorded_trace, episode, recorded)
        now = _trace_steps(self._replay_trace, episode, attempt)
        judged = [n for n, move in then.items() if move.action != "undecided"]
        made = [n for n in judged if n in now and now[n].action != "undecided"]
        differing = [n for n in made if _action_of(now[n]) != _action_of(then[n])]
        for number in recorded.decisions.keys() & attempt.decisions.keys():
            gap = _logit_gap(recorded.decisions[number], attempt.decisions[number])
            self._largest_gap = max(self._largest_gap, gap)
        lost = len(judged) - len(made)
        self._counts.update(episodes=1, decisions=len(judged), differing=len(differing), lost=lost)
        self._counts.update(alike=not (differing or lost), unended=not episode.ending)

        verdict = f"parts at step {differing[0]}" if differing else "decides alike"
        if lost:
            not_made = f"{lost} of its decisions were not made again"
            verdict = f"{verdict}; {not_made}" if made else not_made
            verdict += f": {attempt.failure}" if attempt.failure else ""
        record = self._begin_record(episode)
        differing_episodes = self._counts["episodes"] - self._counts["alike"]
        if (differing or lost) and differing_episodes <= _MAX_PRINTED:
            print(f"{record.id}: {verdict}", flush=True)
        ending = f"ended as {episode.ending!r}" if episode.ending else "the bag ends before it does"
        self._recorded_trace.write(_complete_record(record, recorded, then, verdict=ending))
        self._replay_trace.write(
            _complete_record(record, attempt, now, verdict=verdict, differing=len(differing) + lost)
        )

    def finish(self, produced_by: Report, notes: Sequence[str]) -> Report:
        """Write metrics.json and report.html, with these notes, and return the metrics."""
        counts = self._counts
        notes = list(notes)
        if counts["unended"]:
            notes.append(f"episodes that the bag ends in the middle of: {counts['unended']}")
        if unanswered := self._recording.unanswered:
            notes.append(f"{unanswered} new questions went unanswered: --copilot MODEL asks them")
        alike = counts["decisions"] - counts["differing"] - counts["lost"]
        report = {
            "episodes": counts["episodes"],
            "decisions": counts["decisions"],
            "identical": 100 * alike / counts["decisions"] if counts["decisions"] else None,
            "differing_decisions": counts["differing"],
            "decisions_not_made": counts["lost"],
            "identical_episodes": counts["alike"],
            "largest_logit_gap": self._largest_gap,
        }
        seconds = round(time.monotonic() - self._started, 1)
        made = produced_by | {"seconds": seconds}
        return conclude(report, made, OPEN_LOOP, notes, [self._replay_trace, self._recorded_trace])

    def _read_recorded(self, episode: RecordedEpisode) -> Attempt:
        attempt = Attempt(heard=episode.outcome.guidance)
        for step, seen in self._steps(episode.episode):
            attempt.seen[step.number] = seen
            if decision := self._recording.decision(step):
                attempt.decisions[step.number] = decision
        if episode.ending in _GIVING_UP:
            attempt.gave_up = {len(attempt.seen)} - attempt.decisions.keys()
        return attempt

    def _steps(self, episode: str) -> Iterator[tuple[Step, Observation]]:
        for step in (Step(episode, number) for number in count(1)):
            if not (seen := self._recording.observation(step)):
                return
            yield step, seen

    def _begin_record(self, episode: RecordedEpisode) -> EpisodeRecord:
        """Begin an episode's record. Its id is its label if possible, as in the original trace."""
        label = episode.label or f"episode {self._counts['episodes']}"
        self._labels[episode.label] += 1
        if episode.label and self._labels[label] > 1:
            label += f" ({self._labels[label]})"
        return EpisodeRecord(
            id=label,
            building=episode.recall.map_id,
            instruction=episode.instruction,
            path=episode.outcome.path,
        )


def conclude(
    figures: Report, produced_by: Report, open_loop: str, notes: list[str], tracers: list[Tracer]
) -> Report:
    """Finish a replay's first trace, and write metrics.json and report.html beside it.

    Args:
        figures: The metrics.
        produced_by: The bag, the policy and the settings.
        open_loop: The sentence that says what the figures do not show.
        notes: Further sentences for the user.
        tracers: The one or two traces that the page shows.

    Returns:
        The content of metrics.json.
    """
    made = {"package": f"vln_copilot_ros {__version__}", "task": "replay", **produced_by}
    report = figures | {"open_loop": open_loop, "notes": notes}
    report |= {"format_version": FORMAT_VERSION, "produced_by": made}
    for text in (open_loop, *notes):
        tracers[0].write(Note(text=text))
    tracers[0].summarise(report)
    write_json(tracers[0].path.with_name("metrics.json"), report)
    write_report([tracer.path for tracer in tracers], tracers[0].path.with_name("report.html"))
    return report


def summary(report: Report, out: Path) -> str:
    """The lines to print after a replay: its notes, its main figures and the page's path."""
    lines = [f"note: {note}" for note in report["notes"]]
    if total := report.get("decisions"):
        alike = total - report["differing_decisions"] - report["decisions_not_made"]
        lines.append(
            f"identical: {alike:,} of {total:,} decisions, and "
            f"{report['identical_episodes']:,} of {report['episodes']:,} episodes"
        )
    elif report.get("sr") is not None:
        lines.append(f"SR {report['sr']:.0f}, SPL {report['spl']:.0f}, NE {report['ne']:.1f} m")
    return "\n".join([*lines, report["open_loop"], f"Open {out / 'report.html'}"])


def _trace_steps(
    tracer: Tracer, episode: RecordedEpisode, attempt: Attempt
) -> dict[int, StepRecord]:
    building = episode.recall.map_id
    return {
        number: tracer.move(
            building, seen, attempt.decisions.get(number), number in attempt.gave_up
        )
        for number, seen in attempt.seen.items()
    }


def _complete_record(
    record: EpisodeRecord, attempt: Attempt, moves: dict[int, StepRecord], **more: object
) -> EpisodeRecord:
    own = {"moves": list(moves.values()), "translation": translation(attempt.heard)}
    return record.model_copy(update=own | more)


def _action_of(move: StepRecord) -> tuple[str, tuple[str, ...]]:
    return move.action, move.route


def _logit_gap(a: Decision, b: Decision) -> float:
    shared = a.scores.places.keys() & b.scores.places.keys()
    gaps = [a.scores.stop - b.scores.stop]
    gaps += [a.scores.places[place] - b.scores.places[place] for place in shared]
    return max((abs(gap) for gap in gaps if abs(gap) < float("inf")), default=0.0)
