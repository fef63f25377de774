"""A map that cannot be written is refused when it is opened."""

import os
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.memory.store import MapStore

NOBODY = 65534


@contextmanager
def as_ordinary_user():
    """Root may write whatever a file's mode says."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.fixture
def saved():
    with as_ordinary_user(), TemporaryDirectory() as folder:
        MapStore(path := Path(folder, "home.sqlite")).close()
        yield path


def test_a_read_only_map_is_refused_for_writing_and_can_still_be_read(saved):
    saved.chmod(0o444)
    with pytest.raises(MapError, match=r"home\.sqlite is read-only"):
        MapStore(saved)
    with closing(MapStore(saved, read_only=True)) as store:
        assert store.observation_count() == 0


@pytest.mark.parametrize("name", ["home.sqlite", "new.sqlite"])
def test_a_read_only_folder_is_refused_for_writing(saved, name):
    saved.parent.chmod(0o555)
    with pytest.raises(MapError, match=f"its folder {saved.parent} is read-only"):
        MapStore(saved.with_name(name))


def test_an_error_about_the_lock_names_the_lock_file(saved):
    lock = saved.with_name(".home.sqlite.lock")
    with closing(MapStore(saved)), pytest.raises(MapError, match=f"holds the lock file {lock}"):
        MapStore(saved)
    lock.chmod(0o444)
    with pytest.raises(MapError, match=f"lock file {lock}: Permission denied"):
        MapStore(saved)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_folder_or_a_pipe_is_no_map(tmp_path, read_only):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "pipe", "not a regular file")):
        with pytest.raises(MapError, match=cause):
            MapStore(path, read_only=read_only)
