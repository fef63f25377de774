"""Scores a run on a floor from the robot's true poses, and makes its rows for the result files."""

import math
from dataclasses import asdict
from itertools import groupby
from typing import Any

import networkx as nx
import numpy as np

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.floors.runs import FloorRun
from vln_copilot_ros.benchmarks.floors.selection import REASONS, Exclusion
from vln_copilot_ros.benchmarks.scores.metrics import efficiency
from vln_copilot_ros.core.geometry import yaw_from_heading
from vln_copilot_ros.worlds.floors.floor import FITS_M
from vln_copilot_ros.worlds.floors.simulator import STEP_S
from vln_copilot_ros.worlds.matterport.building import Building, nearest_view
from vln_copilot_ros.worlds.matterport.world import Stance

Row = dict[str, Any]


def measure_run(run: FloorRun, goals: set[str] | None) -> dict[str, float]:
    """Computes an episode's metrics.

    Returns:
        `tl` (metres driven) and `seconds` (simulated). Unless the goals are hidden, also
        `shortest_to_goal`, `shortest_to_stop`, `ne` and `gp` (metres), and `sr`, `osr` and `spl`
        (0 to 1), with `rgs` and `rgspl` if there is an object to name. A run that ends with a fault
        is no success, wherever it is.
    """
    points = np.array(run.poses)[:, :2]
    metrics = {
        "tl": float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum()),
        "seconds": round(STEP_S * (len(points) - 1), 1),
    }
    if goals is None:
        return metrics
    walls = run.floor.walls
    start, end = walls.cell(*points[0]), walls.cell(*points[-1])
    cells = np.argwhere(run.floor.area_of(goals) & (walls.clearance_m >= FITS_M))
    at_goal = run.floor.viewpoint_at(*points[-1]) in goals
    shortest_m = walls.shortest_m(start, cells, FITS_M)
    left_m = 0.0 if at_goal else walls.shortest_m(end, cells, FITS_M)
    success = float(at_goal and run.outcome.status != "failed")
    directness = efficiency(shortest_m, metrics["tl"])
    metrics |= {
        "shortest_to_goal": shortest_m,
        "shortest_to_stop": walls.shortest_m(start, np.array([end]), FITS_M),
        "sr": success,
        "osr": float(not goals.isdisjoint(_viewpoints_passed(run))),
        "spl": success * directness,
        "ne": left_m,
        "gp": shortest_m - left_m,
    }
    if run.episode.target is not None:
        grounded = float(run.outcome.box == run.episode.target)
        metrics |= {"rgs": grounded, "rgspl": grounded * directness}
    return {key: value for key, value in metrics.items() if math.isfinite(value)}


def episode_row(run: FloorRun, metrics: dict[str, float]) -> Row:
    """Builds an episode's entry in episodes.json."""
    outcome = run.outcome
    return {
        **_describe(run.episode),
        "floor": run.floor.name,
        "status": outcome.status,
        "reply": outcome.reply,
        "failure": outcome.reply if outcome.status == "failed" else None,
        "confidence": outcome.confidence,
        "object": outcome.box,
        "guidance": [*map(asdict, outcome.guidance)],
        "room": outcome.room,
        "viewpoint": run.floor.viewpoint_at(*run.poses[-1][:2]) or None,
        "collisions": run.collisions,
        "panoramas": len(run.seen),
        **metrics,
        "poses": np.round(run.poses, 3).tolist(),
    }


def excluded_row(episode: Episode, building: Building, reason: Exclusion) -> Row:
    """Builds the entry in episodes.json of an episode that was not driven. It has no `sr`."""
    x, y, _ = building.positions[episode.path[0]]
    return {
        **_describe(episode),
        "excluded": reason,
        "status": "declined",
        "reply": f"This episode was not run, since {REASONS[reason]}.",
        "failure": None,
        "confidence": 0.0,
        "collisions": 0,
        "tl": 0.0,
        "seconds": 0.0,
        "poses": np.round([(x, y, yaw_from_heading(episode.heading))], 3).tolist(),
    }


def add_up(rows: list[Row], *keys: str) -> Row:
    """Returns the sum of each of these keys over the rows."""
    return {key: round(sum(row[key] for row in rows), 1) for key in keys}


def walk_on_graph(run: FloorRun, building: Building) -> list[Stance]:
    """Returns the viewpoints that the robot passed, joined along the graph as results must be."""
    walk = [run.episode.path[0]]
    for viewpoint in _viewpoints_passed(run):
        if math.isfinite(building.distance(walk[-1], viewpoint)):
            walk += nx.shortest_path(building.graph, walk[-1], viewpoint, "weight")[1:]
    views = [nearest_view(run.poses[0].yaw, 0), *map(building.view_towards, walk, walk[1:])]
    return [*map(Stance, walk, views)]


def _viewpoints_passed(run: FloorRun) -> list[str]:
    passed = (run.floor.viewpoint_at(x, y) for x, y, _ in run.poses)
    return [viewpoint for viewpoint, _ in groupby(filter(None, passed))]


def _describe(episode: Episode) -> Row:
    return {
        "instr_id": episode.id,
        "instruction": episode.instruction,
        "scan": episode.scan,
        "goals": episode.goals or (),
        "excluded": None,
    }
