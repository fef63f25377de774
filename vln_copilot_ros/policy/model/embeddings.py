"""The embedding of each place on the map: DUET's node features."""

from collections.abc import Sequence

import numpy as np

from vln_copilot_ros.core.records import Array, Observation


class PlaceEmbeddings:
    """Keeps one embedding for each place, by DUET's rule.

    A mapped place has the embedding of its latest panorama. A frontier has the running mean of the
    waypoint views that have pointed at it. As in GR-DUET, a place ignores waypoint views once it is
    mapped.
    """

    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._means: Array = np.empty((0, 0), np.float32)
        self._view_counts: dict[str, int] = {}
        self._mapped: set[str] = set()

    def update(self, observation: Observation, whole: Array, glimpses: Array) -> None:
        """Take in one observation.

        Args:
            observation: Names the place and its waypoints.
            whole: The embedding of the whole panorama, (width,).
            glimpses: The embedding of the view towards each waypoint, (waypoints, width).
        """
        row = self._find_or_add_row(observation.place, len(whole))
        self._means[row] = whole
        self._mapped.add(observation.place)
        for number, waypoint in enumerate(observation.waypoints):
            if (place := waypoint.place) not in self._mapped:
                row = self._find_or_add_row(place, len(whole))
                count = self._view_counts.get(place, 0)
                mean = self._means[row]
                mean += (glimpses[number] - mean) / (count + 1)
                self._view_counts[place] = count + 1

    def table(self, places: Sequence[str]) -> Array:
        """Return the embeddings of these places, (len(places), width)."""
        return np.asarray(self._means[[self._rows[place] for place in places]])

    def all(self) -> Array:
        """Return every embedding, in the order of a `TopoMap` given the same observations."""
        return self._means[: len(self._rows)]

    def _find_or_add_row(self, place: str, width: int) -> int:
        row = self._rows.setdefault(place, len(self._rows))
        if row == len(self._means):
            more = np.zeros((max(row, 16), width), np.float32)
            self._means = np.vstack([self._means, more]) if row else more
        return row
