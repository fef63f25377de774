"""Draws what each update trains on: episodes, and what is remembered of their building."""

import math
import random
from dataclasses import dataclass, replace

import networkx as nx

from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.benchmarks.datasets.starts import ANYWHERE_M, NEAR_M, with_random_starts
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.learning.data.corpus import TrainingScan
from vln_copilot_ros.learning.training.recipe import Recipe
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS, Building
from vln_copilot_ros.worlds.matterport.observations import ScanObservations


@dataclass(frozen=True)
class EpisodeBatch:
    """Episodes in one building, each of which starts from the `remembered` observations."""

    scan: TrainingScan
    scenery: ScanObservations
    remembered: tuple[Observation, ...]
    episodes: tuple[Episode, ...]


class EpisodeSampler:
    """`buffers` are GR-DUET's graphs: for each scan, the places of each episode since its reset."""

    def __init__(self, scans: list[TrainingScan], recipe: Recipe) -> None:
        self._recipe = recipe
        self._weights = {name: w for name, w in recipe.sources.model_dump().items() if w}
        self._scans, self._sizes = scans, [self._size(scan) for scan in scans]
        self.buffers: dict[str, list[list[str]]] = {}

    def fresh(self, rng: random.Random) -> list[EpisodeBatch]:
        return [self._lesson(1, rng) for _ in range(self._recipe.fresh_episodes)]

    def retained(self, rng: random.Random) -> EpisodeBatch:
        """All in one building, so that its map is encoded once, with the present weights."""
        recipe = self._recipe
        lesson = self._lesson(recipe.retained_episodes, rng)
        building = lesson.scan.building
        if recipe.maps == "buffer":
            places = [place for visits in self.buffers.get(building.scan, ()) for place in visits]
        else:
            least, most = recipe.least_proportion, recipe.most_proportion
            places = _walked(building, rng.triangular(least, most, most), rng)
        return _remembering(lesson, places, rng)

    def whole(self, rng: random.Random) -> EpisodeBatch:
        lesson = self._lesson(self._recipe.pretraining.episodes, rng)
        return _remembering(lesson, list(lesson.scenery), rng)

    def remember(self, scan: str, visits: list[str]) -> None:
        """A full buffer starts again, so that training sees maps of every size."""
        if self._recipe.maps == "buffer":
            buffer = self.buffers.setdefault(scan, [])
            buffer.append(visits)
            if len(buffer) >= self._recipe.buffer_episodes:
                buffer.clear()

    def _size(self, scan: TrainingScan) -> float:
        return sum(
            weight * len(scan.episodes.get(name, ())) for name, weight in self._weights.items()
        )

    def _lesson(self, count: int, rng: random.Random) -> EpisodeBatch:
        (scan,) = rng.choices(self._scans, self._sizes)
        sceneries, shares = zip(*scan.sceneries, strict=True)
        names = [name for name in self._weights if scan.episodes.get(name)]
        sources = rng.choices(names, [self._weights[name] for name in names], k=count)
        episodes = tuple(self._episode(scan, source, rng) for source in sources)
        return EpisodeBatch(scan, rng.choices(sceneries, shares)[0], (), episodes)

    def _episode(self, scan: TrainingScan, source: str, rng: random.Random) -> Episode:
        """A policy that sees only REVERIE's starts drives past a target that stands beside it.

        Instructions that describe a route keep theirs.
        """
        if scan.guided and rng.random() < self._recipe.copilot.cached_share:
            return replace(rng.choice(scan.guided), heading=rng.uniform(0, math.tau))
        episode, recipe, draw = rng.choice(scan.episodes[source]), self._recipe, rng.random()
        made = source in ("rooms", "objects")
        if not made and (source != "reverie" or draw >= recipe.near_share + recipe.anywhere_share):
            return episode
        if draw >= recipe.near_share:
            return with_random_starts(episode, scan.building, rng.uniform(*ANYWHERE_M), rng, 0)
        if made and rng.random() < recipe.at_goal_share:
            return with_random_starts(episode, scan.building, 0, rng, 0)
        return with_random_starts(
            episode, scan.building, NEAR_M, rng, 0 if rng.random() < 0.5 else 1e-9
        )


def _remembering(lesson: EpisodeBatch, places: list[str], rng: random.Random) -> EpisodeBatch:
    seen = (lesson.scenery[place] for place in dict.fromkeys(places))
    return replace(
        lesson, remembered=tuple(replace(o, yaw=rng.choice(VIEW_DIRECTIONS)[0]) for o in seen)
    )


def _walked(building: Building, share: float, rng: random.Random) -> list[str]:
    """The places of walks between random places, until they cover a share of them."""
    places = list(building.positions)
    stood_on: dict[str, None] = {}
    while len(stood_on) < share * len(places):
        source, target = rng.choice([p for p in places if p not in stood_on]), rng.choice(places)
        joined = math.isfinite(building.distance(source, target))
        stood_on |= dict.fromkeys(
            nx.shortest_path(building.graph, source, target) if joined else [source]
        )
    return list(stood_on)
