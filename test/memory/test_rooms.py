import gc
import weakref
from dataclasses import replace

import pytest

from made_flats import HALL, PLACES, mapped, observe, two_rooms
from support import ROOT
from vln_copilot_ros.core.records import KeepOutRule
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import ROOMS, format_caption
from vln_copilot_ros.memory.rooms import Room, RoomMap
from vln_copilot_ros.memory.store import MapStore

HALLS = ("hall0", "hall1", "hall2", "hall3")


def room(kind="", **more):
    return Mention(more.pop("text", kind), room=kind, **more)


def thing(name, **more):
    return Mention(name, thing=name, **more)


def fits(rooms, mention):
    return {match.place: match.fit for match in rooms.find(mention)}


def taking(observations):
    rooms = RoomMap()
    for number, observation in enumerate(observations):
        rooms.add(number, observation)
    return rooms


def in_a_row(*captions):
    places = {f"p{i}": (3 * i, 0, caption) for i, caption in enumerate(captions)}
    return mapped(places=places, edges=",".join(f"p{i} p{i + 1}" for i in range(len(places) - 1)))


def test_each_room_of_a_flat_stands_alone_and_the_hallway_is_one():
    hallway, *others = mapped().rooms()
    assert (hallway.places, hallway.kind) == (HALLS, "hallway")
    assert {other.places: other.kind for other in others} == {
        ("kitchen",): "kitchen",
        ("dining",): "dining room",
        ("music",): "bedroom",
        ("bath1",): "bathroom",
        ("lounge",): "living room",
        ("spare",): "bedroom",
        ("baby",): "",
        ("bath2",): "bathroom",
        ("porch",): "",
    }


@pytest.mark.parametrize("kind", ROOMS)
def test_a_caption_that_names_its_room_outweighs_its_things(kind):
    caption = format_caption(kind, ["sofa", "fireplace", "television"])
    assert in_a_row(HALL, caption).room_of("p1").kind == kind


@pytest.mark.parametrize(
    ("caption", "kind"),
    [
        ("a room with a stove", "kitchen"),
        ("a room with a piano", ""),
        ("a room with an office chair", ""),
        ("a hallway leading to a bedroom with a bed", "hallway"),
        ("a door that opens into a bathroom", ""),
    ],
)
def test_weak_cues_and_rooms_beyond_a_door_give_no_kind(caption, kind):
    assert in_a_row(HALL, caption).room_of("p1").kind == kind


def test_adjoining_bedrooms_stay_apart_by_their_captions_or_their_doorway():
    assert len(in_a_row("a bedroom with a piano", "a bedroom with a desk").rooms()) == 2
    rooms = taking(two_rooms("a bedroom with a bed", "a bedroom with a bed")).rooms()
    assert [found.places for found in rooms] == [("x1", "x3"), ("x5", "x7")]


def test_a_narrow_gap_does_not_make_two_kitchens():
    assert len(taking(two_rooms("a kitchen with a sink", "a kitchen with a stove")).rooms()) == 1


def test_a_few_wrong_captions_make_no_room():
    seen = observe("hall1")
    views = [replace(view, caption="a bathroom with a sink") for view in seen.views[4:6]]
    rooms = mapped("hall0", "hall2")
    rooms.add(2, replace(seen, views=(*seen.views[:4], *views, *seen.views[6:])))
    assert not rooms.find(room("bathroom"))
    assert not rooms.find(thing("sink"))


def test_the_released_robots_map_is_one_hallway_that_only_glimpses_the_gym():
    with MapStore(ROOT / "test/compatibility/releases/0.1.0/home.sqlite", read_only=True) as store:
        rooms = taking(store.observations())
    assert [(found.kind, len(found.places)) for found in rooms.rooms()] == [("hallway", 5)]
    assert not rooms.find(room("gym"))
    assert rooms.covered_by(KeepOutRule("the gym", kind="gym")).isdisjoint(rooms.rooms()[0].places)


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        (room("bedroom"), {"music": 1, "spare": 1}),
        (room("gym"), {}),
        (room("nursery"), {"baby": 0.75}),
        (room("ballroom"), {}),
        (thing("piano"), {"music": 1}),
        (thing("television"), {"lounge": 1}),
        (thing("cribs"), {"baby": 1}),
        (thing("sofa"), {"lounge": 1, "spare": 1}),
        (thing("red sofa"), {"lounge": 1, "spare": 0.6}),
        (thing("pool table"), {}),
        (thing("?"), {}),
        (Mention("there", place="hall3"), {"hall3": 1}),
        (Mention("there", place="forgotten"), {}),
        (Mention("my spot", personal=True), {}),
        (room("bedroom", relation="with", landmark=thing("piano")), {"music": 1}),
        (room("bedroom", relation="with", landmark=thing("guitar")), {}),
        (room(relation="with", landmark=thing("crib")), {"baby": 1}),
        (thing("sink", relation="in", landmark=room("kitchen")), {"kitchen": 1}),
        (thing("sofa", relation="near", landmark=thing("bed")), {"spare": 1}),
        (room(relation="near", landmark=room("kitchen")), {"dining": 1}),
        (room(relation="near", landmark=room("living room")), {"hall1": 1}),
        (room("bathroom", relation="near", landmark=room("nursery")), {"bath2": 1}),
        (room("bedroom", relation="near", landmark=room("kitchen")), {"music": 1}),
        (room("bedroom", relation="near", landmark=thing("piano")), {"spare": 1}),
    ],
)
def test_a_mention_finds_the_rooms_that_fit_it(mention, expected):
    assert fits(mapped(), mention) == expected


def test_what_is_only_seen_through_a_door_is_not_found():
    rooms = mapped(*HALLS)
    assert not rooms.find(thing("crib"))
    assert not rooms.find(room("kitchen"))
    assert rooms.room_of("kitchen") is None
    assert rooms.label_of("kitchen") == ""


def test_a_match_points_to_the_latest_view_that_shows_it():
    rooms = mapped()
    rooms.find(thing("piano"))
    rooms.add(70, observe("music"))
    (match,) = rooms.find(thing("piano"))
    assert match.observation == 70
    assert "piano" in observe("music").views[match.view].caption
    rooms.add(71, observe("music", PLACES | {"music": (3, 3, "a gym with a treadmill")}))
    assert not rooms.find(thing("piano"))
    assert rooms.label_of("music") == "the gym"


def test_no_view_is_held():
    seen = observe("kitchen")
    view = weakref.ref(seen.views[0])
    rooms = taking([seen])
    del seen
    gc.collect()
    assert view() is None
    assert rooms.label_of("kitchen") == "the kitchen"


def test_names_label_whole_rooms_part_them_and_say_whose_they_are():
    rooms = mapped()
    mine = room("bedroom", text="Ann's room", personal=True)
    assert fits(rooms, mine).keys() == {"music", "spare"}
    rooms.names = {"spare": "Ann's bedroom", "hall0": "front", "hall3": "back", "baby": "the study"}
    assert fits(rooms, mine) == {"spare": 1}
    assert fits(rooms, room("home office")) == {"baby": 1}
    assert [rooms.label_of(place) for place in HALLS] == 2 * ["the front"] + 2 * ["the back"]


@pytest.mark.parametrize("name", ["Ann's den", "the den", "my spot", "bedroom 4"])
def test_a_name_that_is_definite_gains_no_article(name):
    assert Room(("a",), "a", "bedroom", name).label == name


def test_descriptions_are_distinct_and_can_be_said_back():
    rooms = mapped()
    places = ("kitchen", "music", "spare", "bath1", "bath2")
    assert rooms.describe([rooms.room_of(place) for place in places]) == [
        "the kitchen",
        "the bedroom with the piano",
        "the bedroom with the sofa",
        "the bathroom next to the kitchen",
        "the bathroom next to the nursery",
    ]


def test_a_room_with_nothing_of_its_own_is_numbered():
    rooms = in_a_row("a bedroom with a bed and a piano", HALL, "a bedroom with a bed")
    assert rooms.describe(rooms.rooms()[::2]) == [
        "the bedroom with the piano",
        "the second bedroom",
    ]


def test_twins_are_numbered_together_or_alone():
    rooms = in_a_row("a bedroom with a bed", HALL, "a bedroom with a bed")
    first, _, second = rooms.rooms()
    assert rooms.describe([second, first]) == ["the first bedroom", "the second bedroom"]
    assert rooms.describe([first]) != rooms.describe([second])


@pytest.mark.parametrize(
    ("known", "rule", "covered"),
    [
        (PLACES, KeepOutRule("beds", kind="bedroom"), {"music", "spare"}),
        (PLACES, KeepOutRule("there", places=("gone", "hall2")), {*HALLS}),
        (PLACES, KeepOutRule("The Snug"), {"lounge"}),
        (PLACES, KeepOutRule("the attic", kind="attic"), set()),
        (HALLS, KeepOutRule("beds", kind="bedroom"), {"music", "spare"}),
        (HALLS, KeepOutRule("the nursery", kind="nursery"), {"baby"}),
        (HALLS, KeepOutRule("the snug"), {"lounge"}),
        (HALLS, KeepOutRule("there", places=("kitchen",)), {"kitchen"}),
        ((*HALLS, "baby"), KeepOutRule("there", places=("baby",)), {"baby", "bath2"}),
        (("music",), KeepOutRule("here", places=("music",)), {"music"}),
    ],
)
def test_a_rule_covers_its_rooms_and_their_frontiers(known, rule, covered):
    rooms = mapped(*known)
    rooms.names = {"lounge": "snug"}
    assert rooms.covered_by(rule) == covered
