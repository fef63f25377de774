"""Draws what each update trains on: episodes, and what is remembered of their building."""

import math
import random
from dataclasses import dataclass, replace
from functools import lru_cache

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
    """Episodes in one building, each of which starts with a map of the `remembered` observations.

    `scenery` has what can be observed at every place of the building.
    """

    scan: TrainingScan
    scenery: ScanObservations
    remembered: tuple[Observation, ...]
    episodes: tuple[Episode, ...]


class EpisodeSampler:
    """Draws training episodes, with a fresh, a retained or a complete map.

    `buffers` holds GR-DUET's graphs: for each scan, the places that each episode has visited since
    the last reset.
    """

    def __init__(self, scans: list[TrainingScan], recipe: Recipe) -> None:
        self._recipe = recipe
        self._weights = {name: w for name, w in recipe.sources.model_dump().items() if w}
        self._scans = scans
        self._sizes = [self._weigh_scan(scan) for scan in scans]
        self.buffers: dict[str, list[list[str]]] = {}

    def fresh(self, rng: random.Random) -> list[EpisodeBatch]:
        """Draw episodes with no map, as in DUET, each in a building drawn for it."""
        return [self._draw_batch(1, rng) for _ in range(self._recipe.fresh_episodes)]

    def retained(self, rng: random.Random) -> EpisodeBatch:
        """Draw episodes with a remembered map, as in GR-DUET.

        All are in one building, so that its map is encoded only once.
        """
        recipe = self._recipe
        batch = self._draw_batch(recipe.retained_episodes, rng)
        building = batch.scan.building
        if recipe.maps == "buffer":
            places = [place for visits in self.buffers.get(building.scan, ()) for place in visits]
        else:
            minimum = recipe.least_proportion
            maximum = recipe.most_proportion
            places = _draw_covered_places(building, rng.triangular(minimum, maximum, maximum), rng)
        return _remember_places(batch, places, rng)

    def whole(self, rng: random.Random) -> EpisodeBatch:
        """Draw pretraining episodes, which remember every place of their building."""
        batch = self._draw_batch(self._recipe.pretraining.episodes, rng)
        return _remember_places(batch, list(batch.scenery), rng)

    def unmapped(self, rng: random.Random) -> list[EpisodeBatch]:
        """Draw a route planner's pretraining episodes, in equal parts from several buildings.

        The first part has the shortest instructions and the last the longest, so that little of
        the work is spent on padding.
        """
        parts = self._recipe.routes.buildings
        count = math.ceil(self._recipe.pretraining.episodes / parts)
        return [self._draw_batch(count, rng, part, parts) for part in range(parts)]

    def remember(self, scan: str, visits: list[str]) -> None:
        """Add an episode's visits to the scan's buffer, if the recipe uses buffers.

        A buffer is emptied after `buffer_episodes` (GR-DUET's alpha), so that training sees maps of
        every size.
        """
        if self._recipe.maps == "buffer":
            buffer = self.buffers.setdefault(scan, [])
            buffer.append(visits)
            if len(buffer) >= self._recipe.buffer_episodes:
                buffer.clear()

    def _weigh_scan(self, scan: TrainingScan) -> float:
        return sum(
            weight * len(scan.episodes.get(name, ())) for name, weight in self._weights.items()
        )

    def _draw_batch(
        self, count: int, rng: random.Random, part: int = 0, parts: int = 1
    ) -> EpisodeBatch:
        """Draw `parts` times too many episodes, and keep one `part` of them, by length."""
        (scan,) = rng.choices(self._scans, self._sizes)
        variants, fractions = zip(*scan.sceneries, strict=True)
        names = [name for name in self._weights if scan.episodes.get(name)]
        sources = rng.choices(names, [self._weights[name] for name in names], k=count * parts)
        drawn = [(source, rng.choice(scan.episodes[source])) for source in sources]
        drawn.sort(key=lambda pair: len(pair[1].instruction))
        episodes = tuple(self._vary(scan, *pair, rng) for pair in drawn[part * count :][:count])
        return EpisodeBatch(
            scan=scan, scenery=rng.choices(variants, fractions)[0], remembered=(), episodes=episodes
        )

    def _vary(
        self, scan: TrainingScan, source: str, episode: Episode, rng: random.Random
    ) -> Episode:
        """Perhaps move an episode's start, or replace it by one that has cached guidance.

        A policy that sees only REVERIE's starts drives past a target that stands beside it.
        Instructions that describe a route keep their start.
        """
        if scan.guided and rng.random() < self._recipe.copilot.cached_share:
            return replace(rng.choice(scan.guided), heading=rng.uniform(0, math.tau))
        recipe = self._recipe
        draw = rng.random()
        templated = source in ("rooms", "objects")
        if not templated and source not in ("reverie", "errands"):
            return episode
        if not templated and draw >= recipe.near_share + recipe.anywhere_share:
            moves = recipe.moved_share and rng.random() < recipe.moved_share
            return _move_start(episode, scan.building, rng) if moves else episode
        if draw >= recipe.near_share:
            return with_random_starts(episode, scan.building, rng.uniform(*ANYWHERE_M), rng, 0)
        if templated and rng.random() < recipe.at_goal_share:
            return with_random_starts(episode, scan.building, 0, rng, 0)
        return with_random_starts(
            episode, scan.building, NEAR_M, rng, 0 if rng.random() < 0.5 else 1e-9
        )


def _move_start(episode: Episode, building: Building, rng: random.Random) -> Episode:
    """Start from another place as many edges away, so that the route is not learnt by heart."""
    edges = len(episode.path) - 1
    others = _find_ring(building, episode.path[-1], edges)
    if not edges or not others:
        return episode
    return replace(episode, path=(rng.choice(others),), heading=rng.uniform(0, math.tau))


@lru_cache(maxsize=20_000)
def _find_ring(building: Building, centre: str, edges: int) -> list[str]:
    """Return the places whose shortest path to `centre` has this many edges."""
    paths = nx.single_source_dijkstra_path(building.graph, centre)
    return [place for place, path in paths.items() if len(path) == edges + 1]


def _remember_places(batch: EpisodeBatch, places: list[str], rng: random.Random) -> EpisodeBatch:
    observations = (batch.scenery[place] for place in dict.fromkeys(places))
    return replace(
        batch,
        remembered=tuple(replace(o, yaw=rng.choice(VIEW_DIRECTIONS)[0]) for o in observations),
    )


def _draw_covered_places(building: Building, fraction: float, rng: random.Random) -> list[str]:
    """Return the places on paths between random places, until they cover a fraction of all."""
    places = list(building.positions)
    mapped: dict[str, None] = {}
    while len(mapped) < fraction * len(places):
        source = rng.choice([p for p in places if p not in mapped])
        target = rng.choice(places)
        joined = math.isfinite(building.distance(source, target))
        mapped |= dict.fromkeys(
            nx.shortest_path(building.graph, source, target) if joined else [source]
        )
    return list(mapped)
