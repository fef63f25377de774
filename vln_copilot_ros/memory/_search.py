"""Looks up things, kinds of room and names on a map, for a caller that has no agent."""

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Sighting
from vln_copilot_ros.core.user_input import check_text
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.memory._rooms.captions import kind_called
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.rooms import Match, RoomMap

MAX_SEARCH_CHARS = 200
MAX_SEARCH_RESULTS = 20

_ARTICLES = ("the", "a", "an")


def check_search(words: str, max_results: int) -> None:
    """Raise an InputError unless a search is within its limits."""
    check_text(words, "the search")
    if len(words) > MAX_SEARCH_CHARS or not _without_article(words):
        raise InputError(f"a search needs a word, and at most {MAX_SEARCH_CHARS} characters")
    if not 1 <= max_results <= MAX_SEARCH_RESULTS:
        raise InputError(f"max_results must be from 1 to {MAX_SEARCH_RESULTS}, got {max_results}")


class MapSearch:
    """Searches all that a memory's open map has stored, by its pictures, captions and names."""

    def __init__(self, memory: LocalMemory) -> None:
        self._memory = memory
        self._map_id = ""
        self._end = 0
        self._rooms = RoomMap()

    def rooms(self) -> RoomMap:
        """The map's rooms. Only the observations that are new since the last call are read."""
        store = self._memory.store
        if self._map_id != store.id:
            self._map_id = store.id
            self._end = 0
            self._rooms = RoomMap()
        for number, observation in store.current_observations(self._end):
            self._rooms.add(number, observation)
            self._end = number + 1
        self._rooms.names = store.names()
        return self._rooms

    def search(self, words: str, max_results: int) -> list[tuple[float, Sighting]]:
        """The view that best shows the words in each room, with its fit. The best first.

        Raises:
            InputError: The search is outside its limits.
        """
        check_search(words, max_results)
        rooms = self.rooms()
        matches = find_words(rooms, words)[:max_results]
        labels = rooms.describe([match.room for match in matches])
        return [
            (match.fit, match.sighting(self._memory.observation(match.observation), label))
            for match, label in zip(matches, labels, strict=True)
        ]


def find_words(rooms: RoomMap, words: str) -> list[Match]:
    """The matches of a name, a kind of room or a thing, the best first."""
    return next(filter(None, map(rooms._find_in_own_rooms, _readings(words, rooms))), [])


def _readings(words: str, rooms: RoomMap) -> list[Mention]:
    """What the words may be, in the order to try: a place's name, then a room or a thing."""
    text = _without_article(words)
    named = [Mention(text, place=p) for p, n in rooms.names.items() if _without_article(n) == text]
    is_room = kind_called(text) or text.endswith("room")
    return [*named, Mention(text, room=text) if is_room else Mention(text, thing=text)]


def _without_article(text: str) -> str:
    words = words_of(text)
    return " ".join(words[1:] if words and words[0] in _ARTICLES else words)
