"""Stores what the owner has told the robot about a map's places."""

import json

from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.memory._store.tables import Tables


class TeachingTables(Tables):
    """The names, taught requests, keep-out rules and home."""

    def names(self) -> dict[str, str]:
        """The name of each place that the owner has named, by the place's id."""
        return dict(self._rows("SELECT place, name FROM names"))

    def set_name(self, place: str, name: str) -> None:
        """Name the place with this id, or with an empty `name` remove its name.

        It checks neither argument, as `LocalMemory.name_place` does.
        """
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO names VALUES (?,?)", (place, name))
            database.execute("DELETE FROM names WHERE name = ''")

    def meanings(self) -> dict[str, str]:
        """The id of the place that each taught request leads to, the oldest first."""
        if not self._has_table("meanings"):
            return {}
        return dict(self._rows("SELECT request, place FROM meanings ORDER BY rowid"))

    def set_meaning(self, request: str, place: str) -> None:
        """Make a request lead to the place with this id, or with an empty `place` remove it.

        It checks neither argument, as `LocalMemory.teach` does.
        """
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO meanings VALUES (?,?)", (request, place))
            database.execute("DELETE FROM meanings WHERE place = ''")

    def rules(self) -> list[KeepOutRule]:
        """The rooms that the robot must keep out of, the oldest first."""
        query = "SELECT words, kind, places FROM rules ORDER BY rowid"
        rows = self._rows(query) if self._has_table("rules") else []
        return [KeepOutRule(words, kind, tuple(json.loads(places))) for words, kind, places in rows]

    def add_rule(self, rule: KeepOutRule) -> None:
        """Store a rule, in place of one with exactly the same words."""
        row = rule.words, rule.kind, json.dumps(rule.places)
        with self._commit() as database:
            database.execute("INSERT OR REPLACE INTO rules VALUES (?,?,?)", row)

    def remove_rule(self, words: str) -> None:
        """Remove the rule that has exactly these words, if there is one."""
        with self._commit() as database:
            database.execute("DELETE FROM rules WHERE words = ?", (words,))

    def home(self) -> str:
        """The id of the robot's home, or an empty string."""
        rows = self._rows("SELECT place FROM home") if self._has_table("home") else []
        return str(rows[0][0]) if rows else ""

    def set_home(self, place: str) -> None:
        """Store the id of the robot's home. An empty one unsets it."""
        with self._commit() as database:
            database.execute("DELETE FROM home")
            database.execute("INSERT INTO home VALUES (?)", (place,))
