"""Measure how well `RoomMap` finds the rooms of Matterport3D's buildings from their captions.

It is compared with a vote on the room words in each place's own captions. The annotated kinds are
the truth, and a true room is a connected set of places of one kind.

    python tools/measure_rooms.py --split val_unseen
"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import networkx as nx

from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.core.records import KeepOutRule, Observation, View
from vln_copilot_ros.core.settings import default_data_folder
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.language.intents import Mention
from vln_copilot_ros.language.vocabulary import ROOMS
from vln_copilot_ros.memory.rooms import RoomMap
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.regions import room_kinds

# The annotations' kinds that the vocabulary calls otherwise.
SYNONYMS = {
    "meeting room": "conference room",
    "office": "home office",
    "stairs": "staircase",
    "tv room": "living room",
}
EQUAL_FIT = 0.8  # As in the agent: a match with this fraction of the best one's fit is offered too.
PASSAGES = ("hallway", "staircase")  # The agent never asks which of these is meant.
FORBIDDEN_KINDS = ("bedroom", "bathroom", "kitchen")

Trials = Iterator[tuple[str, bool]]  # A measure's name, and whether it held in one case.


class Scan(NamedTuple):
    """A building. `kinds` holds each place's true kind, which is empty if it is not in ROOMS."""

    observations: list[Observation]
    graph: nx.Graph
    kinds: dict[str, str]


class Estimate(NamedTuple):
    """Each place's kind, and for each kind a place and a fit for each room, the best first."""

    kinds: dict[str, str]
    matches: dict[str, list[tuple[str, float]]]


def load_scan(folder: DataFolder, name: str) -> Scan:
    building = folder.building(name)
    captions = folder.captions(name)
    observations = []
    for place, position in building.positions.items():
        pairs = zip(VIEW_DIRECTIONS, captions[place], strict=True)
        views = tuple(View(*direction, view.caption) for direction, view in pairs)
        observations.append(Observation(place, position, 0, 0, views, building.waypoints(place)))
    annotated = {p: SYNONYMS.get(kind, kind) for p, kind in room_kinds(folder, name).items()}
    kinds = {p: annotated[p] if annotated.get(p) in ROOMS else "" for p in building.positions}
    return Scan(observations, building.graph, kinds)


def map_rooms(observations: Iterable[Observation]) -> RoomMap:
    rooms = RoomMap()
    for number, observation in enumerate(observations):
        rooms.add(number, observation)
    return rooms


def join_neighbours(graph: nx.Graph, kinds: Mapping[str, str]) -> list[set[str]]:
    """The connected sets of places of one kind."""
    alike = nx.subgraph_view(graph, filter_edge=lambda a, b: kinds[a] == kinds[b])
    return list(nx.connected_components(alike))


def estimate_by_room_map(scan: Scan) -> Estimate:
    rooms = map_rooms(scan.observations)
    kinds = {place: rooms.room_of(place).kind for place in scan.kinds}
    matches = {k: [(m.place, m.fit) for m in rooms.find(Mention("", room=k))] for k in ROOMS}
    return Estimate(kinds, matches)


def estimate_by_vote(scan: Scan, joined: bool = False) -> Estimate:
    """Each place has the kind that its captions name most often, and is a room unless `joined`."""
    kinds = {}
    votes = {}
    for seen in scan.observations:
        text = " ".join(view.caption for view in seen.views)
        counts = {kind: text.count(kind.removeprefix("home ")) for kind in ROOMS}
        best = max(counts, key=counts.get)
        kinds[seen.place] = best if counts[best] else ""
        votes[seen.place] = counts[best]
    rooms = join_neighbours(scan.graph, kinds) if joined else [{place} for place in kinds]
    centres = sorted((max(sorted(room), key=votes.get) for room in rooms), key=lambda p: -votes[p])
    return Estimate(kinds, {k: [(p, votes[p]) for p in centres if kinds[p] == k] for k in ROOMS})


def judge_rooms(scan: Scan, estimate: Estimate) -> Trials:
    truth = scan.kinds
    for place, kind in estimate.kinds.items():
        if truth[place]:
            yield "a place's kind is right", kind == truth[place]
        if kind:
            yield "it is right where a kind is given", kind == truth[place]
    true_rooms = join_neighbours(scan.graph, truth)
    room_number = {place: number for number, room in enumerate(true_rooms) for place in room}
    for kind, matches in estimate.matches.items():
        if kind in truth.values():
            yield "a present kind is found", bool(matches)
            if matches:
                yield "its best match is of that kind", truth[matches[0][0]] == kind
        else:
            yield "an absent kind is found", bool(matches)
        if kind not in PASSAGES:
            offered = [place for place, fit in matches if fit >= EQUAL_FIT * matches[0][1]]
            for count in Counter(room_number[p] for p in offered if truth[p] == kind).values():
                yield "one true room is offered as several", count > 1


def judge_rules(scan: Scan) -> Trials:
    """The frontiers are a kind's places as they are known with all the other places mapped."""
    rooms = map_rooms(scan.observations)
    for kind in FORBIDDEN_KINDS:
        rule = KeepOutRule(f"the {kind}", kind)
        covered = rooms.covered_by(rule)
        for place, true_kind in scan.kinds.items():
            if true_kind == kind:
                yield f"{kind}: its places are covered", place in covered
            elif true_kind == "hallway":
                yield f"{kind}: hallway places are covered", place in covered
        outside = [seen for seen in scan.observations if scan.kinds[seen.place] != kind]
        covered = map_rooms(outside).covered_by(rule)
        for place in {waypoint.place for seen in outside for waypoint in seen.waypoints}:
            if scan.kinds[place] == kind:
                yield f"{kind}: its frontiers are covered", place in covered


def print_rates(title: str, trials: Iterable[tuple[str, bool]]) -> None:
    results = defaultdict(list)
    for measure, held in trials:
        results[measure].append(held)
    print(title)
    for measure, cases in sorted(results.items()):
        print(f"  {measure:40} {100 * sum(cases) / len(cases):5.1f}% of {len(cases)}")


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=user_path, default=default_data_folder(), help="the Matterport3D folder"
    )
    parser.add_argument(
        "--split",
        choices=("train", "val_unseen"),
        default="val_unseen",
        help="the split of R2R whose buildings are measured",
    )
    arguments = parser.parse_args()
    folder = DataFolder(arguments.data)
    episodes = read_json(folder.file(f"r2r/R2R_{arguments.split}.json"), list[dict])
    scans = [load_scan(folder, name) for name in sorted({row["scan"] for row in episodes})]
    methods = {
        "RoomMap": estimate_by_room_map,
        "A vote at each place": estimate_by_vote,
        "The vote, with neighbours joined": partial(estimate_by_vote, joined=True),
    }
    for title, estimate in methods.items():
        print_rates(title, (trial for scan in scans for trial in judge_rooms(scan, estimate(scan))))
    print_rates("Keep-out rules by kind", (trial for scan in scans for trial in judge_rules(scan)))


if __name__ == "__main__":
    main()
