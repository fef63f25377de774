"""Sums up a month's days, week by week."""

from collections.abc import Sequence
from statistics import fmean

from vln_copilot_ros.benchmarks.house._month.records import WEEK, Day

Figures = dict[str, float | None]

_COUNTS = ("refusals", "collisions", "bumps", "loop_closures", "panoramas")


def sum_up(days: Sequence[Day]) -> Figures:
    """The figures of some days, of any houses. A mean of nothing is None.

    `sr`, `spl` and `seconds` are of the requests whose goal no shut door barred. `phantoms` counts
    each place that was one on any evening, and `places` is of each house's last evening.
    """
    requests = [request for day in days for request in day.requests]
    judged = [request for request in requests if request.sr is not None]
    phantoms = {(day.house, phantom.place) for day in days for phantom in day.phantoms or ()}

    def mean(key: str, scale: int = 1) -> float | None:
        return scale * fmean(getattr(request, key) for request in judged) if judged else None

    return {
        "requests": len(requests),
        "shut_off": len(requests) - len(judged),
        "sr": mean("sr", 100),
        "spl": mean("spl", 100),
        "seconds": mean("seconds"),
        **{key: sum(getattr(day, key) for day in days) for key in _COUNTS},
        "places": sum({day.house: day.places for day in days}.values()),
        "phantoms": len(phantoms) if any(day.phantoms is not None for day in days) else None,
    }


def by_week(days: Sequence[Day]) -> dict[str, Figures]:
    """The figures of "week 1", "week 2" and so on, and then of "all"."""
    weeks: dict[str, list[Day]] = {}
    for day in days:
        weeks.setdefault(f"week {(day.number - 1) // WEEK + 1}", []).append(day)
    return {name: sum_up(week) for name, week in {**weeks, "all": days}.items()}


def describe(figures: Figures) -> str:
    """A line of text for the result of `sum_up`."""
    known = {key.replace("_", " "): value for key, value in figures.items() if value is not None}
    return ", ".join(f"{key} {round(value, 1):g}" for key, value in known.items())
