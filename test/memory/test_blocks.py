"""How long a map holds a blocked edge, and where it keeps an obstacle that was only felt."""

import math
import time
from dataclasses import replace

import pytest

from support import observation
from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.records import Contact, Outcome
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.recall import LocalMemory

HALL = observation("hall", (0, 0, 0), {"den": (2, 0, 0)})
EDGE = "hall", "den"


@pytest.fixture
def memory():
    memory = LocalMemory(MapSettings(memory="retained"))
    memory.open("home")
    memory.store.add_observation(None, HALL)
    yield memory
    memory.close()


@pytest.fixture
def set_hour(monkeypatch):
    start = time.time()
    return lambda hour: monkeypatch.setattr(time, "time", lambda: start + hour * 3600)


@pytest.mark.parametrize(
    ("found_h", "until_h"), [([0], 1 / 6), ([0, 1], 3), ([0, 1, 4], 12), ([0, 100], 120)]
)
def test_a_block_is_held_for_twice_as_long_as_it_has_stood(memory, set_hour, found_h, until_h):
    for number, hour in enumerate(found_h):
        set_hour(hour)
        memory.block(EDGE[:: (-1) ** number])
    for hour, count in ((until_h - 0.01, 1), (until_h + 0.01, 0)):
        set_hour(hour)
        assert len(memory.begin_episode(str(hour), "", "go").blocked) == count


def test_a_clear_look_or_a_later_drive_lifts_a_block(memory, set_hour):
    memory.block(EDGE)
    memory.store.add_observation(None, replace(HALL, in_reach=("den",)))
    assert not memory.store.blocks(0)
    for hour, episode in enumerate(["the door shuts behind it", "it drives through"]):
        set_hour(hour)
        memory.begin_episode(episode, "", "go")
        if not hour:
            memory.block(EDGE)
        memory.end_episode(episode, "stopped", Outcome(("den", "hall")))
        assert len(memory.store.blocks(0)) == 1 - hour


def test_a_contact_moves_with_its_place_expires_and_is_forgotten_with_it(memory, set_hour):
    memory.set_contact(Contact((1, 0, 0), 0.5, time.time(), 2))
    memory.store.move_places({"hall": ((5, 5, 0), math.pi / 2)})
    (moved,) = memory.directory().contacts
    assert (*moved.position, moved.yaw, moved.count) == pytest.approx((5, 6, 0, 2.0708, 2), 1e-4)
    set_hour(91 * 24)
    assert not memory.store.contacts()
    set_hour(0)
    with pytest.raises(MapError, match="a contact needs a finite position"):
        memory.set_contact(replace(moved, yaw=math.nan))
    memory.forget_place("hall")
    assert not memory.store.contacts()
