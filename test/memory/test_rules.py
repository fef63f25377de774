import shutil
from contextlib import closing

import pytest

from made_flats import PLACES, observe
from support import ROOT
from vln_copilot_ros.core.errors import MapError
from vln_copilot_ros.core.limits import MAX_NAME_CHARS, MAX_RULES
from vln_copilot_ros.core.records import KeepOutRule, Step
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.store import MapStore


@pytest.fixture
def memory(tmp_path):
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("flat", tmp_path / "flat.sqlite")
        memory.begin_episode("e", "", "explore")
        for number, place in enumerate(PLACES, 1):
            memory.add_observation(Step("e", number), observe(place))
        yield memory


def test_rules_and_the_home_outlive_the_process(memory, tmp_path):
    memory.name_place("baby", "Zoë's room")
    memory.add_rule(KeepOutRule("the bedroom", kind="bedroom"))
    memory.add_rule(KeepOutRule("Zoë's room", places=("zoë's room",)))
    memory.set_home("hall2")
    memory.close()
    memory.open("flat", tmp_path / "flat.sqlite")
    snapshot = memory.begin_episode("f", "", "go home")
    assert snapshot.home == "hall2"
    assert snapshot.rules == (
        KeepOutRule("the bedroom", kind="bedroom"),
        KeepOutRule("Zoë's room", places=("baby",)),
    )


def test_the_same_words_replace_or_lift_a_rule_in_any_case(memory):
    memory.add_rule(KeepOutRule("the den", places=("music",)))
    memory.add_rule(KeepOutRule("The Den!", places=("spare",)))
    assert memory.store.rules() == [KeepOutRule("The Den!", places=("spare",))]
    memory.remove_rule("the DEN")
    assert memory.store.rules() == []


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (KeepOutRule("?"), "needs a word"),
        (KeepOutRule("x" * (MAX_NAME_CHARS + 1)), "at most"),
        (KeepOutRule("x", kind="x" * (MAX_NAME_CHARS + 1)), "at most"),
        (KeepOutRule("x", places=("attic",)), "no place 'attic'"),
    ],
)
def test_a_bad_rule_is_refused(memory, rule, cause):
    with pytest.raises(MapError, match=cause):
        memory.add_rule(rule)
    assert memory.store.rules() == []


def test_a_map_with_all_the_rules_that_it_can_hold_still_replaces_one(memory):
    for number in range(MAX_RULES):
        memory.add_rule(KeepOutRule(f"room {number}"))
    with pytest.raises(MapError, match="limit"):
        memory.add_rule(KeepOutRule("one more"))
    memory.add_rule(KeepOutRule("room 0", kind="gym"))
    assert len(memory.store.rules()) == MAX_RULES


def test_forgetting_a_place_unsets_the_home_there_and_keeps_the_rule(memory):
    memory.set_home("music")
    memory.add_rule(KeepOutRule("upstairs", places=("music", "spare")))
    memory.forget_place("bath1")
    assert memory.store.home() == "music"
    memory.forget_place("music")
    overview = MapOverview(memory.store)
    assert (overview.home, overview.forbidden()) == ("", {"spare"})


def test_a_released_map_has_no_rules_and_can_take_some(tmp_path):
    path = shutil.copy(ROOT / "test/compatibility/releases/0.1.0/home.sqlite", tmp_path)
    with MapStore(path, read_only=True) as store:
        assert (store.rules(), store.home()) == ([], "")
        observations = list(store.observations())
    rule = KeepOutRule("the gym", kind="gym")
    with MapStore(path) as store:
        store.add_rule(rule)
        store.set_home(observations[0].place)
    with MapStore(path, read_only=True) as store:
        assert (store.rules(), store.home()) == ([rule], observations[0].place)
        assert list(store.observations()) == observations
