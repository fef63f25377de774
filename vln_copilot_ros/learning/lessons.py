"""Draws what each update trains on: episodes, and what is remembered of their building."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace

import networkx as nx

from vln_copilot_ros.benchmarks.episodes import Episode
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.learning.recipe import Recipe
from vln_copilot_ros.perception.sentences import SentenceEncoder
from vln_copilot_ros.policy.readers import stem
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, Building
from vln_copilot_ros.worlds.matterport.scenery import Scenery


@dataclass(frozen=True)
class TrainingScan:
    building: Building
    captioned: Scenery
    named: Scenery
    episodes: tuple[Episode, ...]


@dataclass(frozen=True)
class Lesson:
    """Episodes in one building, each of which starts from the `remembered` observations."""

    building: Building
    scenery: Scenery
    remembered: tuple[Observation, ...]
    episodes: tuple[Episode, ...]


def common_words(
    scans: list[TrainingScan], encoder: SentenceEncoder, count: int
) -> tuple[str, ...]:
    """The words that most often stand in both an instruction and a caption."""
    in_captions = _word_counts(encoder, sorted(all_captions(scans)))
    instructions = [episode.instruction for scan in scans for episode in scan.episodes]
    shared = _word_counts(encoder, instructions) & in_captions
    return tuple(sorted(shared, key=lambda word: (-shared[word], word))[:count])


def all_captions(scans: list[TrainingScan]) -> set[str]:
    return {
        seen.caption
        for scan in scans
        for observation in (*scan.captioned.values(), *scan.named.values())
        for seen in observation.views + observation.boxes
    }


def draw_lessons(
    scans: list[TrainingScan], recipe: Recipe, rng: random.Random
) -> tuple[list[Lesson], list[Lesson]]:
    """Fresh maps in several buildings, and one retained map that is encoded once for all its
    episodes. They are batched apart, since their maps differ so in size."""

    def draw(count: int, retained: bool) -> Lesson:
        (scan,) = rng.choices(scans, [len(scan.episodes) for scan in scans])
        scenery = scan.named if rng.random() < recipe.named_boxes_share else scan.captioned
        episodes = tuple(
            _restarted(episode, scan.building, rng)
            if rng.random() < recipe.random_start_share
            else episode
            for episode in rng.choices(scan.episodes, k=count)
        )
        remembered = _earlier_walks(scan.building, scenery, rng) if retained else ()
        return Lesson(scan.building, scenery, remembered, episodes)

    fresh = [draw(1, retained=False) for _ in range(recipe.fresh_episodes)]
    return fresh, [draw(recipe.retained_episodes, retained=True)]


def _word_counts(encoder: SentenceEncoder, sentences: list[str]) -> Counter[str]:
    pieces = (piece for text in sentences for piece in encoder.pieces(text)[1:-1])
    return Counter(stem(piece) for piece in pieces if piece.lstrip("#").isalpha())


def _restarted(episode: Episode, building: Building, rng: random.Random) -> Episode:
    """The episode from a random start. The benchmark's own all lie 4 to 7 edges from the goal,
    and a policy that learns this drives past a target that stands beside it."""
    radius_m, goal = rng.uniform(1, 25), episode.path[-1]
    starts = [place for place in building.positions if building.distance(place, goal) <= radius_m]
    return replace(episode, path=(rng.choice(starts),), heading=rng.uniform(0, math.tau))


def _earlier_walks(
    building: Building, scenery: Scenery, rng: random.Random
) -> tuple[Observation, ...]:
    """What walks between random places saw, until they had covered a random share of them."""
    places = list(building.positions)
    wanted = rng.triangular(0.1, 1, 1) * len(places)
    stood_on: dict[str, None] = {}
    while len(stood_on) < wanted:
        source, target = rng.choice([p for p in places if p not in stood_on]), rng.choice(places)
        joined = math.isfinite(building.distance(source, target))
        walk = nx.shortest_path(building.graph, source, target) if joined else [source]
        stood_on |= dict.fromkeys(walk)
    return tuple(replace(scenery[place], yaw=rng.choice(VIEW_DIRECTIONS)[0]) for place in stood_on)
