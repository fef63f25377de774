"""Measures how success and map coverage grow with the episodes run in one building."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, linear_regression
from typing import TypedDict

from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.reports.templates import write_page

# Both are from GSA-VLN's adaptation slope.
_GROUP_SIZE = 50  # Episodes for each success rate.
_ADAPTED_COVERAGE = 90  # The percentage of places at which a building counts as mapped.


@dataclass
class BuildingRun:
    """The progress of one pass through a building's episodes, in one order.

    Attributes:
        scan: The building's id.
        places: How many places the building has.
        known: The ids of the mapped places and frontiers so far.
        coverages: The percentage of `places` that was known after each episode.
        successes: 1 or 0 for each episode. The caller appends these.
    """

    scan: str
    places: int
    known: set[str] = field(default_factory=set)
    coverages: list[float] = field(default_factory=list)
    successes: list[float] = field(default_factory=list)

    def add_episode(self, observations: Iterable[Observation]) -> None:
        """Adds the places that an episode observed, and records the coverage after it."""
        for observation in observations:
            self.known |= {
                observation.place,
                *(waypoint.place for waypoint in observation.waypoints),
            }
        self.coverages.append(100 * len(self.known) / self.places)

    def episodes_to_cover(self) -> int | None:
        """Returns how many episodes it took to cover 90% of the building, if they ever did."""
        return next((n for n, c in enumerate(self.coverages, 1) if c >= _ADAPTED_COVERAGE), None)

    def slope(self) -> float | None:
        """Returns GSA-VLN's adaptation slope: points of SR gained for each 50 episodes.

        A line is fitted to the SR of groups of 50 episodes, until 90% of the building is covered.
        It needs two groups, which are taken even if the map fills sooner. With fewer than 100
        episodes there is no slope.
        """
        end = max(self.episodes_to_cover() or len(self.successes), 2 * _GROUP_SIZE)
        firsts = range(0, min(end, len(self.successes) - _GROUP_SIZE + 1), _GROUP_SIZE)
        rates = [100 * fmean(self.successes[first : first + _GROUP_SIZE]) for first in firsts]
        return linear_regression(range(len(rates)), rates).slope if len(rates) > 1 else None


def adaptation_report(stays: Sequence[BuildingRun]) -> dict[str, object]:
    """Averages the final coverage, the episodes to 90% coverage and the slope.

    The means are over all the runs in `stays`, and under "scans" over each building's.
    """

    def average(runs: Sequence[BuildingRun]) -> dict[str, float | None]:
        figures = {
            "coverage": [run.coverages[-1] for run in runs],
            "episodes_to_90": [n for run in runs if (n := run.episodes_to_cover())],
            "slope": [slope for run in runs if (slope := run.slope()) is not None],
        }
        return {name: fmean(values) if values else None for name, values in figures.items()}  # type: ignore[arg-type]

    scans: dict[str, list[BuildingRun]] = {}
    for run in stays:
        scans.setdefault(run.scan, []).append(run)
    return {**average(stays), "scans": {scan: average(runs) for scan, runs in scans.items()}}


class Bin(TypedDict):
    """The success rate `sr`, in percent, of episodes `first` to `last`, counted from 1."""

    first: int
    last: int
    episodes: int
    sr: float


def success_curve(runs: list[list[float]]) -> list[Bin]:
    """Pools the runs' successes into bins of episode numbers: 1 to 5, 6 to 10, 11 to 20 and so on.

    Each run is one building's successes, in order. The bins double since a map grows fast at first.
    """
    bins = []
    first = 1
    last = 5
    while values := [success for run in runs for success in run[first - 1 : last]]:
        end = min(last, max(map(len, runs)))
        bins.append(Bin(first=first, last=end, episodes=len(values), sr=100 * fmean(values)))
        first = last + 1
        last *= 2
    return bins


def draw_curve(bins: list[Bin], path: Path) -> None:
    """Writes the success curve to an SVG file."""
    write_page("success.svg", path, bins=bins)
