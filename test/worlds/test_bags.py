"""Reading bags, however they were stored or damaged."""

import sqlite3
from contextlib import closing

import pytest

from bags import along, drive, entries, rewritten
from vln_copilot_ros.worlds.bags.bag import open_bag


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    bag = tmp_path_factory.mktemp("drive") / "bag"
    return entries(drive(bag, along((0, 0), (9, 0)), size=(96, 128)))


def losses(path):
    with open_bag(path) as bag:
        return " ".join(bag.losses)


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", "STORAGE"), ("MCAP", "FILE"), ("SQLITE3", "FILE"), ("SQLITE3", "MESSAGE")],
)
def test_every_storage_and_compression_gives_the_same(messages, tmp_path, storage, compression):
    bag = rewritten(messages, tmp_path / "bag", storage, compression, version=9)
    bag = bag.rename(tmp_path / "a #1?")
    assert (entries(bag), losses(bag)) == (messages, "")
    (bag / "metadata.yaml").unlink()
    assert entries(bag) == messages
    assert "no metadata.yaml" in losses(bag)


def test_split_files_are_read_in_the_order_of_their_numbers(messages, tmp_path):
    (bag := tmp_path / "split").mkdir()
    names = [f"split_{number}.mcap" for number in range(len(messages) // 40 + 1)]
    for number, name in enumerate(names):
        part = rewritten(messages[40 * number : 40 * number + 40], tmp_path / str(number))
        next(part.glob("*.mcap")).rename(bag / name)
    metadata = f"rosbag2_bagfile_information:\r\n  relative_file_paths: {names}\r\n"
    (bag / "metadata.yaml").write_text(metadata, encoding="utf-8-sig")
    assert len(names) > 10
    assert (entries(bag), losses(bag)) == (messages, "")
    (bag / names[3]).unlink()
    assert losses(bag) == "split_3.mcap is missing"


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", None), ("MCAP", "STORAGE"), ("SQLITE3", None), ("SQLITE3", "FILE")],
)
def test_a_bag_that_lost_its_power_gives_what_is_left_and_says_so(
    cli, messages, tmp_path, storage, compression
):
    bag = rewritten(messages, tmp_path / "bag", storage, compression)
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    file.write_bytes(left := file.read_bytes()[: file.stat().st_size * 2 // 3])
    saved = entries(bag)
    assert len(messages) * 0.4 < len(saved) < len(messages)
    assert saved == messages[: len(saved)]
    assert f"cut short or damaged: {len(saved)} messages" in cli("replay", bag, "--inspect")
    assert [path.read_bytes() for path in bag.iterdir()] == [left]


def test_messages_that_reached_only_the_write_ahead_log_are_read(messages, tmp_path):
    (file,) = rewritten(messages, tmp_path / "bag", "SQLITE3").glob("*.db3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (NULL, 1, 1e12, x'00010000')")
        assert len(entries(file)) == len(messages) + 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"#ROSBAG V2.0\n", "is a ROS 1 bag"),
        (b"hello", "neither MCAP nor SQLite"),
        (b"\x89MCAP0\r\n" + b"\xff" * 99, "no whole message is left"),
        (b"SQLite format 3\0" + b"\x0d" * 9999, "no whole message is left"),
    ],
    ids=range(5),
)
def test_what_is_no_bag_is_refused_with_its_cause(cli, tmp_path, content, cause):
    assert "holds no .mcap or .db3" in cli("replay", tmp_path, status=2)
    (tmp_path / "a.mcap").write_bytes(content)
    assert cause in cli("replay", tmp_path, "--inspect", status=2)


@pytest.mark.parametrize(
    ("name", "line", "lack"),
    [
        ("images.bag", "3  /image", "odometry"),
        ("real_lidar", "117  /scan", "a camera"),
        ("talker_mcap", "10  /topic", "a camera"),
        ("talker_sqlite3", "10  /topic", "a camera"),
        ("turtlebot_no_metadata", "547  /odom", "It lacks a camera: no colour"),
    ],
)
def test_other_peoples_bags_open_and_say_what_they_lack(cli, reference, tmp_path, name, line, lack):
    bag = reference / "samples/bags" / name
    assert line in cli("replay", bag, "--inspect")
    assert lack in cli("replay", bag, "--instruction", "go", "--out", tmp_path, status=2)
