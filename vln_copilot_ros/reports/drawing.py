"""Draws a building from above, with routes through it, as a figure for a paper."""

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

_FORMATS = ("png", "svg", "pdf")
_FILLS = {"floor": "#f6f4ef", "item": "#d9d3c5", "wall": "#364250"}
_ROUTES = ("#1f6feb", "#e8590c")
_GOAL = "#2fb673"
_FAINT = "#c3cad3"
_FORBIDDEN = "#d1242f"
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}
_MAX_FLOORS = 12


def draw(
    layout: Layout,
    path: Path,
    title: str,
    routes: Sequence[tuple[str, EpisodeRecord]] = (),
    labels: Mapping[str, str] | None = None,
    forbidden: Iterable[str] = (),
) -> None:
    """Save a figure with a panel for each floor that the routes touch, or with none, for each.

    Args:
        layout: The building. At most 12 of its floors are drawn.
        path: A .png, .svg or .pdf file.
        title: The figure's heading.
        routes: Episodes, each with its name in the legend. The first one's goals are shown.
        labels: Text to write beside some places, by their ids.

    Raises:
        InputError: The path has another suffix.
    """
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in _FORMATS:
        raise InputError(f"{path} must end in .{', .'.join(_FORMATS)}")
    crossed = sorted(forbidden)
    floors = layout.floors()
    used = {
        floors[p] for _, episode in routes for p in episode.path + episode.reference if p in floors
    }
    shown = sorted(used or set(floors.values()) or {0})[:_MAX_FLOORS]
    make_folder(path.parent)
    with matplotlib.rc_context(_STYLE), replacing(path) as draft, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(6.5 * len(shown), _height_in(layout)), layout="constrained")
        panels = figure.subplots(1, len(shown), squeeze=False, sharex=True, sharey=True)[0]
        for axes, floor in zip(panels, shown, strict=True):
            panel = _Panel(axes, layout, {place for place in floors if floors[place] == floor})
            panel.building(labels or {})
            panel.cross_out(crossed)
            for number, (name, episode) in enumerate(routes):
                panel.route(episode, name, number)
            axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
            axes.set_title(f"floor {floor + 1}" if any(floors.values()) else "")
        if routes:
            figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center")
        heading = "".join(letter if letter.isprintable() else " " for letter in title)
        figure.suptitle(textwrap.fill(heading, 80 * len(shown), max_lines=4))
        figure.savefig(draft, format=suffix, dpi=200, bbox_inches="tight")


def _height_in(layout: Layout) -> float:
    points = [at[:2] for at in layout.places.values()]
    points += [corner for shape in layout.shapes for corner in shape.corners]
    width, height = np.ptp(points or [(0, 0)], axis=0) + 2
    return 1.4 + 5.8 * min(float(height / width), 1.3)


class _Panel:
    def __init__(self, axes: Any, layout: Layout, places: set[str]) -> None:
        self._axes = axes
        self._layout = layout
        self._places = places

    def building(self, labels: Mapping[str, str]) -> None:
        for shape in self._layout.shapes:
            self._axes.fill(*np.transpose(shape.corners), color=_FILLS[shape.kind], lw=0, zorder=0)
            if shape.label:
                self._axes.text(*np.mean(shape.corners, axis=0), shape.label, ha="center", size=7)
        self._draw_edges(self._layout.edges, color=_FAINT, lw=0.6)
        self._draw_places(sorted(self._places), color=_FAINT, s=12)
        for place in self._places & labels.keys():
            at = self._layout.places[place][:2]
            self._draw_places([place], color=_ROUTES[0], s=14)
            self._axes.annotate(labels[place], at, (3, 3), textcoords="offset points", size=6)

    def cross_out(self, places: Sequence[str]) -> None:
        if self._places.intersection(places):
            self._draw_places(places, color=_FORBIDDEN, marker="x", s=70, label="keep out")
            self._axes.legend(loc="upper right")

    def route(self, story: EpisodeRecord, name: str, number: int) -> None:
        colour = _ROUTES[number % 2]
        width = 3.0 - 1.6 * (number % 2)
        if not number:
            for area in filter(None, story.areas):
                self._axes.fill(*np.transpose(area), color=_GOAL, alpha=0.22, lw=0)
            self._draw_places(story.goals, color=_GOAL, alpha=0.35, s=260, lw=0)
            if story.reference:
                self._draw_edges(
                    pairwise(story.reference), color=_GOAL, ls="--", label="annotated path"
                )
        if story.track:
            self._axes.plot(*np.transpose(story.track), color=colour, lw=width, label=name)
        else:
            self._draw_edges(pairwise(story.path), color=colour, lw=width, label=name)
        self._draw_places(story.path[:1], color="white", edgecolor=colour, s=60)
        self._draw_places(story.path[-1:], color=colour, marker="s", s=20 * width)

    def _draw_edges(self, edges: Iterable[Edge], **style: Any) -> None:
        """Draw the edges that touch this floor, so that stairs show on both of theirs."""
        at = self._layout.places
        known = (edge for edge in edges if at.keys() >= {*edge} and self._places & {*edge})
        self._axes.add_collection(
            LineCollection([(at[a][:2], at[b][:2]) for a, b in known], **style)
        )

    def _draw_places(self, places: Iterable[str], **style: Any) -> None:
        points = [self._layout.places[place][:2] for place in places if place in self._places]
        self._axes.scatter(*np.reshape(points, (-1, 2)).T, zorder=3, **style)
