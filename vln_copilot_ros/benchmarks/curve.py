"""Success against the number of episodes that a building's map has seen."""

from pathlib import Path
from statistics import fmean
from typing import TypedDict

from vln_copilot_ros.reports.templates import write_page


class Bin(TypedDict):
    first: int
    last: int
    episodes: int
    sr: float


def success_curve(runs: list[list[float]]) -> list[Bin]:
    """Each run is one building's successes in order. Bins double: a map grows fast at first."""
    bins, first, last = [], 1, 5
    while values := [success for run in runs for success in run[first - 1 : last]]:
        end = min(last, max(map(len, runs)))
        bins.append(Bin(first=first, last=end, episodes=len(values), sr=100 * fmean(values)))
        first, last = last + 1, 2 * last
    return bins


def draw_curve(bins: list[Bin], path: Path) -> None:
    write_page("success.svg", path, bins=bins)
