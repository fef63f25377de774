"""The list of a map's places, which users and the robot's place recognition look up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.core.records import Contact, Observation, Waypoint
from vln_copilot_ros.memory._unvisited import is_unvisited

NEVER = -1  # The observation number of a frontier.


@dataclass(frozen=True)
class KnownPlace:
    """A place on the map: a mapped place, or a frontier that was only seen as a waypoint.

    Attributes:
        id: The id by which observations, routes and outcomes refer to it.
        position: Its x, y and z when it was first seen, in metres in the map's frame.
        observation: The number of the latest observation made there, or `NEVER` for a frontier.
        caption: One sentence on the whole place, if a robot made one.
        neighbours: The ids of that observation's waypoints.
        name: The name that the owner gave it, or an empty string.
    """

    id: str
    position: Position
    observation: int = NEVER
    caption: str = ""
    neighbours: tuple[str, ...] = ()
    name: str = ""

    @property
    def stood_on(self) -> bool:
        """True for a mapped place, and False for a frontier."""
        return self.observation != NEVER


@dataclass(frozen=True)
class PlaceList:
    """The places of one map.

    Attributes:
        map_id: Identifies the map. It changes when a place is forgotten or moved.
        saved: Whether the map is in a file, and so outlives the process.
        places: In the order in which they were first seen.
        contacts: The obstacles that were only felt.
    """

    map_id: str
    saved: bool
    places: list[KnownPlace]
    contacts: tuple[Contact, ...] = ()


class PlaceIndex:
    """Collects the places of the stored observations numbered from `first` up to `end`."""

    def __init__(self, map_id: str, first: int) -> None:
        self.map_id = map_id
        self.first = first
        self.end = first
        self._places: dict[str, KnownPlace] = {}

    def extend(self, observations: Iterable[Observation]) -> None:
        """Take in the observations that follow, the first of which has the number `end`."""
        for observation in observations:
            self.add(self.end, observation)

    def add(self, number: int, observation: Observation) -> None:
        """Take in a later observation, which has this number."""
        for point in (Waypoint(observation.place, observation.position, 0), *observation.waypoints):
            self._places.setdefault(point.place, KnownPlace(point.place, point.position))
        self._places[observation.place] = replace(
            self._places[observation.place],
            observation=NEVER if is_unvisited(observation) else number,
            caption=observation.caption,
            neighbours=tuple(waypoint.place for waypoint in observation.waypoints),
        )
        self.end = number + 1

    def places(self, names: Mapping[str, str]) -> list[KnownPlace]:
        """List the places, each with the name that `names` gives for its id, if any."""
        return [replace(place, name=names.get(place.id, "")) for place in self._places.values()]
