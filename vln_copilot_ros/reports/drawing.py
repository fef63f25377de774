"""A building, and routes through it, as a figure for a paper."""

import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, replacing
from vln_copilot_ros.core.records import Edge
from vln_copilot_ros.reports.layout import Layout
from vln_copilot_ros.reports.trace import EpisodeRecord

_FORMS = ("png", "svg", "pdf")
_FILLS = {"floor": "#f6f4ef", "item": "#d9d3c5", "wall": "#364250"}
_ROUTES, _GOAL, _FAINT = ("#1f6feb", "#e8590c"), "#2fb673", "#c3cad3"
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}
_MOST_FLOORS = 12


def draw(
    layout: Layout,
    path: Path,
    title: str,
    routes: Sequence[tuple[str, EpisodeRecord]] = (),
    labels: Mapping[str, str] | None = None,
) -> None:
    """A panel for each floor that the named `routes` touch, or for all if there are none."""
    form = path.suffix.lower().lstrip(".")
    if form not in _FORMS:
        raise InputError(f"{path} must end in .{', .'.join(_FORMS)}")
    floors = layout.floors()
    used = {floors[p] for _, story in routes for p in story.path + story.reference if p in floors}
    shown = sorted(used or set(floors.values()) or {0})[:_MOST_FLOORS]
    make_folder(path.parent)
    with matplotlib.rc_context(_STYLE), replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(6.5 * len(shown), _height_in(layout)), layout="constrained")
        panels = figure.subplots(1, len(shown), squeeze=False, sharex=True, sharey=True)[0]
        for axes, floor in zip(panels, shown, strict=True):
            panel = _Panel(axes, layout, {place for place in floors if floors[place] == floor})
            panel.building(labels or {})
            for number, (name, story) in enumerate(routes):
                panel.route(story, name, number)
            axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
            axes.set_title(f"floor {floor + 1}" if any(floors.values()) else "")
        if routes:
            figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center")
        heading = "".join(letter if letter.isprintable() else " " for letter in title)
        figure.suptitle(textwrap.fill(heading, 80 * len(shown), max_lines=4))
        figure.savefig(draft, format=form, dpi=200, bbox_inches="tight")


def _height_in(layout: Layout) -> float:
    points = [at[:2] for at in layout.places.values()]
    points += [corner for shape in layout.shapes for corner in shape.corners]
    width, height = np.ptp(points or [(0, 0)], axis=0) + 2
    return 1.4 + 5.8 * min(float(height / width), 1.3)


class _Panel:
    def __init__(self, axes: Any, layout: Layout, places: set[str]) -> None:
        self._axes, self._layout, self._places = axes, layout, places

    def building(self, labels: Mapping[str, str]) -> None:
        for shape in self._layout.shapes:
            self._axes.fill(*np.transpose(shape.corners), color=_FILLS[shape.kind], lw=0, zorder=0)
            if shape.label:
                self._axes.text(*np.mean(shape.corners, axis=0), shape.label, ha="center", size=7)
        self._lines(self._layout.edges, color=_FAINT, lw=0.6)
        self._dots(sorted(self._places), color=_FAINT, s=12)
        for place in self._places & labels.keys():
            at = self._layout.places[place][:2]
            self._dots([place], color=_ROUTES[0], s=14)
            self._axes.annotate(labels[place], at, (3, 3), textcoords="offset points", size=6)

    def route(self, story: EpisodeRecord, name: str, number: int) -> None:
        colour, width = _ROUTES[number % 2], 3.0 - 1.6 * (number % 2)
        if not number:
            for area in filter(None, story.areas):
                self._axes.fill(*np.transpose(area), color=_GOAL, alpha=0.22, lw=0)
            self._dots(story.goals, color=_GOAL, alpha=0.35, s=260, lw=0)
            if story.reference:
                self._lines(pairwise(story.reference), color=_GOAL, ls="--", label="annotated path")
        if story.track:
            self._axes.plot(*np.transpose(story.track), color=colour, lw=width, label=name)
        else:
            self._lines(pairwise(story.path), color=colour, lw=width, label=name)
        self._dots(story.path[:1], color="white", edgecolor=colour, s=60)
        self._dots(story.path[-1:], color=colour, marker="s", s=20 * width)

    def _lines(self, edges: Iterable[Edge], **style: Any) -> None:
        """Stairs show on both of their floors."""
        at = self._layout.places
        known = (edge for edge in edges if at.keys() >= {*edge} and self._places & {*edge})
        self._axes.add_collection(
            LineCollection([(at[a][:2], at[b][:2]) for a, b in known], **style)
        )

    def _dots(self, places: Iterable[str], **style: Any) -> None:
        points = [self._layout.places[place][:2] for place in places if place in self._places]
        self._axes.scatter(*np.reshape(points, (-1, 2)).T, zorder=3, **style)
