"""A map of format 1 becomes one of format 2, whole or not at all."""

import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from support import ROOT
from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.store import MapStore

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def old(tmp_path):
    """The release's map, with the two tables that format 1 gained later, and one of its owner's."""
    path = tmp_path / "home.sqlite"
    shutil.copyfile(ROOT / "test/compatibility/releases/0.1.0/home.sqlite", path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE rules (words TEXT PRIMARY KEY, kind TEXT NOT NULL, places TEXT NOT NULL);
            INSERT INTO rules VALUES ('the gym', 'gym', '[]');
            CREATE TABLE home (place TEXT NOT NULL);
            INSERT INTO home SELECT place FROM names;
            INSERT INTO blocks VALUES ('a', 'b', 5);
            CREATE TABLE notes AS SELECT 'milk' AS note;
        """)
    return path


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: database.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}
        return database.execute("PRAGMA user_version").fetchone()[0], rows


def test_every_row_is_kept_and_a_reader_changes_nothing(old):
    data, (_, before) = old.read_bytes(), tables(old)
    with MapStore(old, read_only=True) as reader:
        overview = MapOverview(reader)
        assert (reader.learnt("prior"), old.read_bytes()) == (b"", data)
        MapStore(old).close()
        assert MapOverview(reader).places == overview.places != {}
        assert MapOverview(reader).edges == overview.edges
        assert reader.rules() == [KeepOutRule("the gym", "gym")]
    version, after = tables(old)
    assert (version, {name: after[name] for name in before}) == (2, before)


def upgrade_until_statement(path, last):
    """Is killed as a statement begins. A tiny cache makes it write to the file before that."""
    connect, statements = sqlite3.connect, count(1)

    def doomed(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA cache_size = 1")
        database.set_trace_callback(
            lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL)
        )
        return database

    sqlite3.connect = doomed
    MapStore(path).close()


def upgrade_until_page(path, pages):
    """Is killed in the middle of the commit, when the file has grown by so many pages."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 4096 * pages,) * 2)
    MapStore(path).close()


@pytest.mark.parametrize(
    ("upgrade", "points"),
    [(upgrade_until_statement, range(1, 999, 7)), (upgrade_until_page, range(0, 999, 4))],
)
def test_a_kill_at_any_point_leaves_the_old_map(old, upgrade, points):
    data, before = old.read_bytes(), tables(old)
    half_written = 0
    for point in points:
        child = multiprocessing.get_context("fork").Process(target=upgrade, args=(old, point))
        child.start()
        child.join(60)
        if child.exitcode == 0:
            break
        assert child.exitcode in (-signal.SIGKILL, -signal.SIGXFSZ)
        half_written += old.read_bytes() != data
        MapStore(old, read_only=True).close()
        assert old.read_bytes() == data
    version, after = tables(old)
    assert half_written >= 2
    assert (version, {name: after[name] for name in before[1]}) == (2, before[1])


def test_a_full_disk_leaves_the_old_map(old):
    data, limits = old.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(data) + 5000, limits[1]))
    try:
        with pytest.raises(MapError, match="Check the free space"):
            MapStore(old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert old.read_bytes() == data
    MapStore(old).close()
    assert tables(old)[0] == 2


def test_a_damaged_panorama_is_named_and_leaves_the_old_map(old):
    with closing(sqlite3.connect(old)) as database, database:
        database.execute("UPDATE panoramas SET content = '{' WHERE id = 3")
    data = old.read_bytes()
    with pytest.raises(MapError, match="damaged observation"):
        MapStore(old)
    assert old.read_bytes() == data
