"""The places of a map, as people and the robot's senses look them up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Observation, Waypoint

NEVER = -1


@dataclass(frozen=True)
class KnownPlace:
    """`observation` is the number of the latest one made there, or NEVER."""

    id: str
    position: Position
    observation: int = NEVER
    caption: str = ""
    neighbours: tuple[str, ...] = ()
    name: str = ""

    @property
    def stood_on(self) -> bool:
        return self.observation != NEVER


@dataclass(frozen=True)
class PlaceList:
    """A map is `saved` if it outlives the process."""

    map_id: str
    saved: bool
    places: list[KnownPlace]


class PlaceIndex:
    """The places of the observations numbered from `first` up to `end`."""

    def __init__(self, map_id: str, first: int) -> None:
        self.map_id, self.first, self.end = map_id, first, first
        self._places: dict[str, KnownPlace] = {}

    def extend(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            for spot in (Waypoint(seen.place, seen.position, 0), *seen.waypoints):
                self._places.setdefault(spot.place, KnownPlace(spot.place, spot.position))
            self._places[seen.place] = replace(
                self._places[seen.place],
                observation=self.end,
                caption=seen.caption,
                neighbours=tuple(waypoint.place for waypoint in seen.waypoints),
            )
            self.end += 1

    def places(self, names: Mapping[str, str]) -> list[KnownPlace]:
        """`names` gives the names of some places."""
        return [replace(place, name=names.get(place.id, "")) for place in self._places.values()]
