"""Keeps track of a map's present state, so that nobody has to read its whole history.

An observation is *current* if it is the latest of its place, or if it was the first to show its
place or one of its edges. Read in order, the current ones give the same graph as all of them do.
"""

from sqlite3 import Connection

from vln_copilot_ros.memory.panorama_rows import read_row

# Of the observations that share a panorama, only the first and the last can be current.
_FIRST_AND_LAST = """
SELECT min(number), panorama FROM observations WHERE number >= :first GROUP BY panorama
UNION SELECT max(number), panorama FROM observations WHERE number >= :first GROUP BY panorama
ORDER BY 1
"""
_CURRENT = """
SELECT first_observation FROM places WHERE first_observation >= :first
UNION SELECT latest_observation FROM places WHERE latest_observation >= :first
UNION SELECT first_observation FROM edges WHERE first_observation >= :first
ORDER BY 1
"""


def has_table(database: Connection, name: str) -> bool:
    """A map of format 1 that is open only for reading lacks some tables."""
    query = "SELECT 1 FROM sqlite_master WHERE name = ?"
    return bool(database.execute(query, (name,)).fetchall())


def current_numbers(database: Connection, first: int = 0) -> list[int]:
    """The numbers of the current observations from `first` on, in order.

    Where the index does not reach, as in a map of format 1, some that are not current come too.
    """
    numbers = []
    if has_table(database, "places"):
        numbers = database.execute(_CURRENT, {"first": first}).fetchall()
        first = max(first, _indexed(database))
    numbers += database.execute(_FIRST_AND_LAST, {"first": first}).fetchall()
    return sorted({row[0] for row in numbers})


def update_index(database: Connection) -> None:
    """Enter the observations that are new into `places`, `edges` and `panorama_poses`.

    The embeddings of a panorama that a newer one replaces are dropped.

    Raises:
        ValueError: A panorama is damaged.
    """
    latest = {}
    new = database.execute(_FIRST_AND_LAST, {"first": _indexed(database)}).fetchall()
    for number, panorama in new:
        query = "SELECT place FROM panorama_poses WHERE panorama = ?"
        known = database.execute(query, (panorama,)).fetchall()
        place = known[0][0] if known else _index_panorama(database, number, panorama)
        latest[place] = panorama
        database.execute(
            "UPDATE places SET first_observation = coalesce(first_observation, :number), "
            "latest_observation = :number WHERE id = :place",
            {"number": number, "place": place},
        )
    database.executemany(
        "DELETE FROM embeddings WHERE panorama IN "
        "(SELECT panorama FROM panorama_poses WHERE place = ? AND panorama != ?)",
        latest.items(),
    )


def write_checkpoint(database: Connection, numbers: list[int]) -> None:
    """List these observations again at the end of the history, for episodes to start from.

    They share their panoramas with the originals, so each takes about 40 bytes.
    """
    database.execute("UPDATE checkpoint SET first_observation = ?", (_indexed(database),))
    database.executemany(
        "INSERT INTO observations SELECT NULL, NULL, NULL, yaw, elevation, panorama "
        "FROM observations WHERE number = ?",
        zip(numbers),
    )
    update_index(database)


def _indexed(database: Connection) -> int:
    """How many observations the index has taken in."""
    query = "SELECT coalesce(max(latest_observation) + 1, 0) FROM places"
    return int(database.execute(query).fetchall()[0][0])


def _index_panorama(database: Connection, number: int, panorama: int) -> str:
    """Enter the places and edges that a new panorama shows, and return its own place."""
    query = "SELECT content FROM panoramas WHERE id = ?"
    ((content,),) = database.execute(query, (panorama,)).fetchall()
    seen = read_row(0, 0, content, None, b"", b"")
    database.executemany(
        "INSERT OR IGNORE INTO places (id, x, y, z) VALUES (?,?,?,?)",
        [(seen.place, *seen.position), *((w.place, *w.position) for w in seen.waypoints)],
    )
    database.executemany(
        "INSERT OR IGNORE INTO edges VALUES (?,?,?)",
        [(*sorted((seen.place, waypoint.place)), number) for waypoint in seen.waypoints],
    )
    database.execute(
        "INSERT INTO panorama_poses SELECT ?, id, x, y, z, yaw FROM places WHERE id = ?",
        (panorama, seen.place),
    )
    return seen.place
