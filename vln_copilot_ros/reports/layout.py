"""A building's places, edges and floor plan, gathered from a trace and split into floors."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Edge
from vln_copilot_ros.reports.trace import FloorShape, Line, MapUpdate

_LEVEL_M = 0.3  # Places within this height of each other count as level.
_FLOOR_GAP_M = 2.0  # Floors are further apart than this.


@dataclass
class Layout:
    """What is drawn of one building, in metres in the map's frame."""

    places: dict[str, Position] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    shapes: list[FloorShape] = field(default_factory=list)

    def floors(self) -> dict[str, int]:
        """Assign each place a floor, counted from 0 at the lowest.

        Floors are the heights at which most places lie. A place on stairs gets the nearest.
        """
        heights = np.array([z for *_, z in self.places.values()])
        ranked = np.sort(heights)
        level_counts = ranked.searchsorted(heights + _LEVEL_M) - ranked.searchsorted(
            heights - _LEVEL_M
        )
        levels: list[float] = []
        for height in heights[np.argsort(-level_counts, kind="stable")].tolist():
            if all(abs(height - level) > _FLOOR_GAP_M for level in levels):
                levels.append(height)
        return {
            place: int(np.abs(np.sort(levels) - z).argmin())
            for place, (*_, z) in self.places.items()
        }


def layouts(lines: Iterable[Line]) -> dict[str, Layout]:
    """Gather the layout of each building in a trace, by the building's name."""
    found = defaultdict[str, Layout](Layout)
    for line in lines:
        if isinstance(line, MapUpdate):
            layout = found[line.building]
            layout.places |= line.places
            layout.edges += line.edges
            layout.shapes += line.shapes
    return found
