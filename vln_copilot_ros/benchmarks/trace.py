"""Writes a Matterport3D episode to a trace, from which the report page is made."""

from collections.abc import Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.datasets.starts import load_episodes
from vln_copilot_ros.benchmarks.scores.metrics import episode_metrics, shown_figures
from vln_copilot_ros.benchmarks.scores.results import read_results
from vln_copilot_ros.benchmarks.scores.scoring import score
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.core.settings import EpisodeSettings
from vln_copilot_ros.reports.trace import EpisodeRecord
from vln_copilot_ros.reports.tracer import Tracer, translation
from vln_copilot_ros.worlds.matterport.building import Building
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.world import MatterportWorld


def trace_episode(
    tracer: Tracer,
    building: Building,
    episode: Episode,
    world: MatterportWorld,
    outcome: Outcome,
    metrics: dict[str, float],
) -> None:
    """Write a finished episode, with its building's graph, its reference path and its metrics."""
    tracer.extend(episode.scan, building.positions, building.graph.edges)
    record = _make_record(episode, (stance.place for stance in world.trajectory), metrics)
    own_account = {
        "status": outcome.status,
        "reply": outcome.reply,
        "translation": translation(outcome.guidance),
        "moves": [tracer.move(episode.scan, *step) for step in world.decisions],
    }
    tracer.write(record.model_copy(update=own_account))


def _trace_results(results_file: Path, settings: EpisodeSettings, path: Path) -> None:
    """Write a trace of any agent's results. It has routes and figures, but no decisions."""
    results = read_results(results_file)
    folder = DataFolder(settings.data)
    benchmark = load_episodes(settings, folder)
    report = score(results, benchmark, folder)
    episodes = {episode.id: episode for episode in benchmark.episodes}
    with closing(Tracer(path, results_file.name)) as tracer:
        for result in results:
            if episode := episodes.get(result.episode):
                building = folder.building(episode.scan)
                walk = result.places
                metrics = episode_metrics(settings.task, building, episode, walk, result.box)
                tracer.extend(episode.scan, building.positions, building.graph.edges)
                tracer.write(_make_record(episode, walk, metrics))
        tracer.summarise(report)


def _make_record(episode: Episode, walk: Iterable[str], metrics: dict[str, float]) -> EpisodeRecord:
    passed = metrics.get("osr", 0) > metrics.get("sr", 0)
    return EpisodeRecord(
        id=episode.id,
        building=episode.scan,
        instruction=episode.instruction,
        success=bool(metrics["sr"]) if "sr" in metrics else None,
        verdict=f"in {episode.scan}, after passing the goal" if passed else f"in {episode.scan}",
        figures=shown_figures(metrics),
        path=tuple(place for place, _ in groupby(walk)),
        reference=episode.path if len(episode.path) > 1 else (),
        goals=episode.goals or (),
    )
