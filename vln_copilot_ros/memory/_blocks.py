"""Stores what barred the robot's way: blocked edges, and obstacles that it only felt."""

import math
from collections.abc import Iterable
from itertools import pairwise
from sqlite3 import Connection

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Contact, Edge

_MIN_HOLD_S = 600  # A person moves on sooner than this.
_MAX_HOLD_S = 20 * 3600  # So a door that stays shut is tried at about the same hour each day.
_CONTACT_S = 90 * 86400
_MAX_CONTACTS = 200

_EITHER_WAY = "(a, b) IN (VALUES (:a, :b), (:b, :a))"
_BLOCKS = "blocks LEFT JOIN blocked_since USING (a, b)"  # Format 1 did not keep since when.


def add_block(database: Connection, edge: Edge, now: float) -> None:
    """Note that an edge is blocked, and keep since when it has been found so."""
    query = f"SELECT min(coalesce(since, time)) FROM {_BLOCKS} WHERE {_EITHER_WAY}"
    ((since,),) = database.execute(query, {"a": edge[0], "b": edge[1]}).fetchall()
    lift_blocks(database, [edge])
    database.execute("INSERT INTO blocks VALUES (?,?,?)", (*edge, now))
    database.execute("INSERT OR REPLACE INTO blocked_since VALUES (?,?,?)", (*edge, since or now))


def held_blocks(database: Connection, now: float) -> list[Edge]:
    """The edges that are likely to be blocked still, the latest first.

    The longer an obstacle has stood, the longer it will stay: a block is held for twice the time
    from its first finding to its latest.
    """
    hold = f"min(max(2 * (time - coalesce(since, time)), {_MIN_HOLD_S}), {_MAX_HOLD_S})"
    query = f"SELECT a, b FROM {_BLOCKS} WHERE time + {hold} > ? ORDER BY time DESC"
    return database.execute(query, (now,)).fetchall()


def lift_blocks(database: Connection, edges: Iterable[Edge], before: float = math.inf) -> None:
    """Forget that these edges were blocked, if that was last found before a Unix time."""
    database.executemany(
        f"DELETE FROM blocks WHERE {_EITHER_WAY} AND time < :before",
        [{"a": a, "b": b, "before": before} for a, b in edges],
    )
    database.execute("DELETE FROM blocked_since WHERE (a, b) NOT IN (SELECT a, b FROM blocks)")


def lift_passed_blocks(database: Connection, episode: str, path: Iterable[str]) -> None:
    """Forget the blocks, from before an episode, of the edges along which it went."""
    query = "SELECT started FROM episodes WHERE id = ?"
    for (started,) in database.execute(query, (episode,)).fetchall():
        lift_blocks(database, pairwise(path), started)


def set_contact(database: Connection, contact: Contact, remove: bool) -> None:
    """Store a contact relative to the nearest mapped place, with which it moves, or remove it."""
    x, y, _ = contact.position
    if not math.isfinite(x + y + contact.yaw + contact.felt_at):
        raise MapError(f"a contact needs a finite position, yaw and time, got {contact}")
    database.execute("DELETE FROM contacts WHERE felt_at = ?", (contact.felt_at,))
    nearest = (
        "SELECT id, x, y, yaw FROM places WHERE latest_observation IS NOT NULL "
        "ORDER BY (x - :x) * (x - :x) + (y - :y) * (y - :y) LIMIT 1"
    )
    anchors = [] if remove else database.execute(nearest, {"x": x, "y": y}).fetchall()
    for place, place_x, place_y, turn in anchors:
        offset = complex(x - place_x, y - place_y) / _rotation(turn)
        database.execute(
            "INSERT INTO contacts VALUES (?,?,?,?,?,?)",
            (contact.felt_at, place, offset.real, offset.imag, contact.yaw - turn, contact.count),
        )


def read_contacts(database: Connection, now: float) -> list[Contact]:
    """The latest 200 contacts of the last 90 days, the oldest first, in the map's frame."""
    query = (
        "SELECT felt_at, count, c.x, c.y, c.yaw, p.x, p.y, p.z, p.yaw "
        "FROM contacts c JOIN places p ON p.id = place WHERE felt_at > ? "
        "ORDER BY felt_at DESC LIMIT ?"
    )
    rows = database.execute(query, (now - _CONTACT_S, _MAX_CONTACTS)).fetchall()
    contacts = []
    for felt_at, count, x, y, yaw, place_x, place_y, z, turn in reversed(rows):
        at = complex(place_x, place_y) + complex(x, y) * _rotation(turn)
        contacts.append(Contact((at.real, at.imag, z), wrap(yaw + turn), felt_at, count))
    return contacts


def _rotation(angle_rad: float) -> complex:
    return complex(math.cos(angle_rad), math.sin(angle_rad))
