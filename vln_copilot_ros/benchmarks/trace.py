"""Writes a Matterport3D episode to a trace, from which the report page is made."""

from itertools import groupby

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.scores.metrics import shown_figures
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.reports.trace import EpisodeRecord
from vln_copilot_ros.reports.tracer import Tracer, translation
from vln_copilot_ros.worlds.matterport.building import Building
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
    passed = metrics.get("osr", 0) > metrics.get("sr", 0)
    record = EpisodeRecord(
        id=episode.id,
        building=episode.scan,
        instruction=episode.instruction,
        success=bool(metrics["sr"]) if "sr" in metrics else None,
        verdict=f"in {episode.scan}, after passing the goal" if passed else f"in {episode.scan}",
        status=outcome.status,
        reply=outcome.reply,
        figures=shown_figures(metrics),
        translation=translation(outcome.guidance),
        path=tuple(place for place, _ in groupby(stance.place for stance in world.trajectory)),
        moves=[tracer.move(episode.scan, *step) for step in world.decisions],
        reference=episode.path if len(episode.path) > 1 else (),
        goals=episode.goals or (),
    )
    tracer.write(record)
