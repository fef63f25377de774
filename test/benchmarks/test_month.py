"""A simulated month: its judgement of a map, its weeks, and its restarts."""

import math
import time
from dataclasses import dataclass

import numpy as np
import pytest

from support import read
from vln_copilot_ros import Captions
from vln_copilot_ros.benchmarks.house._month.phantoms import find_phantoms
from vln_copilot_ros.benchmarks.house._month.records import Day, Phantom, Request, Routine
from vln_copilot_ros.benchmarks.house._month.report import by_week
from vln_copilot_ros.memory._store.lock import take_lock
from vln_copilot_ros.memory.places import KnownPlace, PlaceList
from vln_copilot_ros.perception import observer
from vln_copilot_ros.robot.transforms import Pose
from vln_copilot_ros.worlds.house import _setting_up
from vln_copilot_ros.worlds.house.plan import FloorPlan, Rectangle, Room

ROOMS = Room("hallway", Rectangle(0, 0, 3, 3), ()), Room("gym", Rectangle(3, 0, 6, 3), ())
PLAN = FloorPlan(0, ROOMS, (Rectangle.around(3, 1.5, 0.12, 0.9),))
TAKEN = {"a": (1, 1), "b": (1, 2.4), "c": (2.74, 0.4), "d": (3.26, 0.4), "e": (5, 2), "f": (5, 1)}


@dataclass
class Atlas:
    """A map in a frame of its own, whose places are given in the house's."""

    mapped: dict
    frontiers: dict

    def directory(self):
        numbers = {place: number for number, place in enumerate(self.mapped)}
        places = [
            KnownPlace(place, (*Pose(7, -3, 2).apply(np.array(xy)), 0), numbers.get(place, -1))
            for place, xy in (self.mapped | self.frontiers).items()
        ]
        return PlaceList("map", True, places)

    def observation(self, number):
        return self.directory().places[number]


@pytest.mark.parametrize(
    ("stored", "taken", "frontiers", "kinds"),
    [
        ({}, {}, {"x": (3, 1.5)}, []),
        ({}, {}, {"x": (3, 2.6), "y": (7, 1)}, ["in a wall", "outside"]),
        ({"x": (2, 2)}, {"x": (1.2, 1.3)}, {}, ["duplicate"]),
        ({"x": (4, 2.5)}, {"x": (2, 2)}, {}, ["misplaced"]),
    ],
)
def test_phantom_places_are_found_in_any_frame(stored, taken, frontiers, kinds):
    phantoms = find_phantoms(Atlas(TAKEN | stored, frontiers), PLAN, TAKEN | taken)
    assert [phantom.kind for phantom in phantoms] == kinds


def day(number, endings, phantoms=None):
    requests = [
        Request(instruction="", status=status, reply="", sr=sr, spl=sr, seconds=10)
        for status, sr in endings
    ]
    counts = dict.fromkeys(("house", "collisions", "bumps", "loop_closures", "panoramas"), 1)
    rest = {"routine": Routine(), "places": number, "phantoms": phantoms, "taken_from": {}}
    return Day(number=number, requests=requests, **counts, **rest)


def test_a_refusal_is_a_failure_unless_a_shut_door_barred_the_goal():
    phantom = [Phantom(place="x", kind="outside", is_frontier=True, position=(9, 9))]
    weeks = by_week(
        [
            day(1, [("arrived", 1), ("failed", None)], phantom),
            day(7, [("failed", 0)], phantom),
            day(8, [("arrived", 1)]),
        ]
    )
    keys = ("requests", "shut_off", "sr", "refusals", "collisions", "places", "phantoms")
    assert [weeks["week 1"][key] for key in keys] == [3, 1, 50, 1, 2, 7, 1]
    assert [weeks["week 2"][key] for key in keys] == [1, 0, 100, 0, 1, 8, None]


class ClockedCaptioner:
    """Notes when it is called."""

    name = "clocked"
    device = "cpu"

    def __init__(self):
        self.times = []

    def caption(self, pictures):
        self.times.append(time.time())
        return Captions(["a gym"] * len(pictures), "a gym")


@pytest.mark.slow
def test_a_month_resumes_on_the_stored_map_a_day_later(cli, tmp_path, monkeypatch):
    captioner = ClockedCaptioner()
    monkeypatch.setattr(observer, "load_captioner", lambda settings: captioner)
    monkeypatch.setattr(_setting_up, "build_plan", lambda *_: PLAN)
    own = tmp_path / "robot.yaml"
    own.write_text(
        "panorama: {ros__parameters: {refresh_days: 0.8}}\n"
        "captioner: {ros__parameters: {embedding_model: 'off'}}"
    )
    month = ["month", 0, "--out", tmp_path, "--params-file", own, "--requests-a-day", 1]
    month += ["--people", 0, "--doors", 0]
    cli(*month, "--days", 1)
    first_day = len(captioner.times)
    (tmp_path / "house-0/day-02").mkdir()
    (tmp_path / "house-0/day-02/map.sqlite").write_text("left by a day that was cut short")
    with take_lock(tmp_path / "house-0/day-02/map.sqlite"):
        assert "already has a writer" in cli(*month, "--days", 2, status=2)
    assert (tmp_path / "house-0/day-02/map.sqlite").read_text().startswith("left by")
    assert "week 1: requests 2" in cli(*month, "--days", 2)

    days = [math.floor((t - captioner.times[0]) / 86400 + 0.1) for t in captioner.times]
    assert days == [0] * first_day + [1] * (len(days) - first_day) != [0] * first_day
    first, second = (read(tmp_path / f"house-0/day-0{n}/day.json") for n in (1, 2))
    assert first["taken_from"].keys() <= second["taken_from"].keys()
    figures = read(tmp_path / "month.json")["all"]
    assert (figures["collisions"], figures["refusals"], figures["phantoms"]) == (0, 0, 0)
    assert "was run with" in cli(*month, "--no-slam", status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["kitchen"], "house: Input should be a valid integer"), ([1, "--days", 0], "days: Input")],
)
def test_bad_input_is_refused_before_anything_starts(cli, arguments, cause):
    assert cause in cli("month", *arguments, status=2)
