"""Erases a place from a map's tables, holding one panorama in memory at a time."""

from dataclasses import replace
from sqlite3 import Connection

from vln_copilot_ros.memory.panorama_rows import read_row, write_row

_OF_PLACE = "SELECT panorama FROM panorama_poses WHERE place = :place"
_NEIGHBOURS = "SELECT a FROM edges WHERE b = :place UNION SELECT b FROM edges WHERE a = :place"
_ERASE = (
    f"DELETE FROM observations WHERE panorama IN ({_OF_PLACE})",
    f"DELETE FROM embeddings WHERE panorama IN ({_OF_PLACE})",
    f"DELETE FROM panoramas WHERE id IN ({_OF_PLACE})",
    "DELETE FROM panorama_poses WHERE place = :place",
    "DELETE FROM edges WHERE :place IN (a, b)",
    "DELETE FROM blocks WHERE :place IN (a, b)",
    "DELETE FROM blocked_since WHERE :place IN (a, b)",
    "DELETE FROM contacts WHERE place = :place",
    "DELETE FROM names WHERE place = :place",
    "DELETE FROM meanings WHERE place = :place",
    "DELETE FROM home WHERE place = :place",
    "DELETE FROM places WHERE id = :place",
    # The frontiers that only it saw.
    "DELETE FROM places WHERE latest_observation IS NULL "
    "AND id NOT IN (SELECT a FROM edges UNION SELECT b FROM edges)",
    "DELETE FROM learnt",  # Only its learner could tell which part concerns the place.
)
_NEW_NUMBER = "(SELECT rowid - 1 FROM kept WHERE number = {})"
_RENUMBER = (
    "CREATE TEMP TABLE kept AS SELECT * FROM observations ORDER BY number",
    "CREATE INDEX temp.kept_by_number ON kept (number)",
    "DELETE FROM observations",
    "INSERT INTO observations SELECT rowid - 1, episode, step, yaw, elevation, panorama FROM kept",
    f"UPDATE places SET first_observation = {_NEW_NUMBER.format('first_observation')}, "
    f"latest_observation = {_NEW_NUMBER.format('latest_observation')}",
    f"UPDATE edges SET first_observation = {_NEW_NUMBER.format('first_observation')}",
    "UPDATE checkpoint SET first_observation = "
    "(SELECT count(*) FROM kept WHERE number < first_observation)",
    "DROP TABLE kept",
)


def erase_place(database: Connection, place: str) -> None:
    """Erase what was seen from a place and all that leads to it, within the open transaction.

    The other observations are numbered anew.

    Raises:
        ValueError: A neighbour's panorama is damaged.
    """
    query = f"SELECT panorama FROM panorama_poses WHERE place IN ({_NEIGHBOURS})"
    for (panorama,) in database.execute(query, {"place": place}).fetchall():
        _remove_waypoint(database, panorama, place)
    for statement in _ERASE + _RENUMBER:
        database.execute(statement, {"place": place})


def _remove_waypoint(database: Connection, panorama: int, place: str) -> None:
    query = "SELECT content, encoder, view_features, box_features FROM panoramas WHERE id = ?"
    seen = read_row(0, 0, *database.execute(query, (panorama,)).fetchall()[0])
    others = tuple(waypoint for waypoint in seen.waypoints if waypoint.place != place)
    if others == seen.waypoints:
        return
    digest, content, *_ = write_row(replace(seen, waypoints=others))
    if database.execute("SELECT 1 FROM panoramas WHERE digest = ?", (digest,)).fetchall():
        digest = f"duplicate {panorama}"  # It now equals another, and digests must be unique.
    database.execute(
        "UPDATE panoramas SET digest = ?, content = ? WHERE id = ?", (digest, content, panorama)
    )
