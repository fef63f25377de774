"""Keeps a search for a room going where the map has captions, and no image embeddings."""

from collections.abc import Collection
from dataclasses import replace

from vln_copilot_ros.core.records import Scores
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.policy._logits import NEVER

# These were chosen on six training buildings.
_MIN_CONFIDENCE = 0.3  # With less at every place so far, the room has not been found.
_MAX_STEPS_IN = 2


class RoomSearch:
    """Overrules a policy that gives up on a room, or that stops outside its door.

    Args:
        rooms: The map's.
        room: The words for the room that is sought.
    """

    def __init__(self, rooms: RoomMap, room: str) -> None:
        self._rooms = rooms
        self._room = room
        self._confidences: dict[str, float] = {}
        self._stepped_in_from: set[str] = set()

    def look_on(self, scores: Scores, here: str, frontiers: Collection[str]) -> Scores:
        """Return the scores, or if it is too soon to stop, those of the `frontiers` to look at."""
        self._confidences[here] = scores.confidence
        if scores.stop < max(scores.places.values(), default=NEVER):
            return scores
        end = max(self._confidences, key=self._confidences.__getitem__)
        places = {place: logit for place, logit in scores.places.items() if place in frontiers}
        if self._confidences[end] >= _MIN_CONFIDENCE:
            ways_in = self._rooms.ways_into(self._room, end)
            places = {place: logit for place, logit in places.items() if place in ways_in}
            self._stepped_in_from |= {here} if places else set()
            if len(self._stepped_in_from) > _MAX_STEPS_IN:
                return scores
        return replace(scores, stop=NEVER, places=places) if places else scores
