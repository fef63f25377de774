"""A building from above, floor by floor."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Edge
from vln_copilot_ros.reports.trace import FloorShape, Line, MapUpdate

_LEVEL_M, _STOREY_M = 0.3, 2.0


@dataclass
class Layout:
    places: dict[str, Position] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    shapes: list[FloorShape] = field(default_factory=list)

    def floors(self) -> dict[str, int]:
        """Each place's, counted from 0. Floors are the heights at which places crowd."""
        heights = np.array([z for *_, z in self.places.values()])
        ranked = np.sort(heights)
        crowds = ranked.searchsorted(heights + _LEVEL_M) - ranked.searchsorted(heights - _LEVEL_M)
        levels: list[float] = []
        for height in heights[np.argsort(-crowds, kind="stable")].tolist():
            if all(abs(height - level) > _STOREY_M for level in levels):
                levels.append(height)
        return {
            place: int(np.abs(np.sort(levels) - z).argmin())
            for place, (*_, z) in self.places.items()
        }


def layouts(lines: Iterable[Line]) -> dict[str, Layout]:
    """Of each building in a trace."""
    found = defaultdict[str, Layout](Layout)
    for line in lines:
        if isinstance(line, MapUpdate):
            layout = found[line.building]
            layout.places |= line.places
            layout.edges += line.edges
            layout.shapes += line.shapes
    return found
