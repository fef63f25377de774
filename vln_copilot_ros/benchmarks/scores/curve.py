"""Success and coverage against the number of episodes that a building's map has seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, linear_regression
from typing import TypedDict

from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.reports.templates import write_page

_GROUP, _ADAPTED_COVERAGE = 50, 90


@dataclass
class BuildingRun:
    """One order of one building's episodes, with the percent of it on the map after each."""

    scan: str
    places: int
    known: set[str] = field(default_factory=set)
    coverages: list[float] = field(default_factory=list)
    successes: list[float] = field(default_factory=list)

    def add_episode(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            self.known |= {seen.place, *(waypoint.place for waypoint in seen.waypoints)}
        self.coverages.append(100 * len(self.known) / self.places)

    def episodes_to_cover(self) -> int | None:
        return next((n for n, c in enumerate(self.coverages, 1) if c >= _ADAPTED_COVERAGE), None)

    def slope(self) -> float | None:
        """GSA-VLN's: points of SR gained for each 50 episodes, until 90% is covered.

        A line needs two groups, which are taken even where the map fills sooner.
        """
        end = max(self.episodes_to_cover() or len(self.successes), 2 * _GROUP)
        firsts = range(0, min(end, len(self.successes) - _GROUP + 1), _GROUP)
        rates = [100 * fmean(self.successes[first : first + _GROUP]) for first in firsts]
        return linear_regression(range(len(rates)), rates).slope if len(rates) > 1 else None


def adaptation_report(stays: Sequence[BuildingRun]) -> dict[str, object]:
    """Means over all stays, and over each building's."""

    def means(own: Sequence[BuildingRun]) -> dict[str, float | None]:
        figures = {
            "coverage": [stay.coverages[-1] for stay in own],
            "episodes_to_90": [n for stay in own if (n := stay.episodes_to_cover())],
            "slope": [slope for stay in own if (slope := stay.slope()) is not None],
        }
        return {name: fmean(values) if values else None for name, values in figures.items()}  # type: ignore[arg-type]

    scans = {scan: [s for s in stays if s.scan == scan] for scan in {s.scan: 0 for s in stays}}
    return {**means(stays), "scans": {scan: means(own) for scan, own in scans.items()}}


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
