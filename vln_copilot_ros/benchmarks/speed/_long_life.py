"""Makes a robot's map with a long history, and measures what forgetting a place of it costs."""

import json
import random
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from vln_copilot_ros.benchmarks.speed._child import measure_in_child
from vln_copilot_ros.benchmarks.speed.start_up import peak_memory_mb
from vln_copilot_ros.benchmarks.speed.synthetic_maps import grid_graph, synthetic_observations
from vln_copilot_ros.core.records import Observation, ViewEmbeddings
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.perception._image_text.regions import MODEL, REGIONS, encoder_name

_STEPS = 4  # Of each episode.
_THUMBNAIL_BYTES = 3000
_EMBEDDINGS = REGIONS, 768  # The regions of a view, and their width.
_DEADLINE_S = 600


def write_old_map(path: Path, places: int, weeks: int, episodes: int) -> Observation:
    """Writes a map whose every panorama was retaken each week, and returns a latest observation.

    Its captions, thumbnails and embeddings are made up, at a TurtleBot2's sizes.
    """
    seen = list(synthetic_observations(grid_graph(places), 0).values())
    random_bytes = np.random.default_rng(0).bytes
    with MapStore(path) as store:
        database = store._database
        database.execute("PRAGMA synchronous = OFF")
        for week in range(weeks):
            for place in seen:
                views = [replace(v, thumbnail=random_bytes(_THUMBNAIL_BYTES)) for v in place.views]
                latest = replace(place, views=tuple(views), ranges=(2.5,) * 360, taken_at=week + 1)
                if week == weeks - 1:  # The map would drop the others'.
                    vectors = random_bytes(len(views) * int(np.prod(_EMBEDDINGS)))
                    shaped = np.frombuffer(vectors, np.int8).reshape(-1, *_EMBEDDINGS)
                    latest = replace(latest, embeddings=ViewEmbeddings(encoder_name(MODEL), shaped))
                store.add_observation(None, latest)
        with database:  # At once, since a commit for each step would take minutes.
            for statement, rows in _history(seen, weeks, episodes):
                database.executemany(statement, rows)
    MapStore(path).close()  # A writer indexes what was added.
    return latest


def measure_forgetting(path: Path, place: str) -> dict[str, float]:
    """Returns what `map forget` takes in a new process, by names that end with the unit."""
    return measure_in_child([__name__, str(path), place], _DEADLINE_S, "no place was forgotten")


def _history(
    seen: list[Observation], weeks: int, episodes: int
) -> Iterator[tuple[str, list[tuple[object, ...]]]]:
    """The statements and rows of episodes that each revisit some places."""
    rng = random.Random(0)
    outcome = json.dumps({"path": [place.place for place in seen[:_STEPS]]})
    for week in range(weeks):
        numbers = range(week * episodes // weeks, (week + 1) * episodes // weeks)
        ids = [rng.randbytes(16).hex() for _ in numbers]
        steps = [(id, 1 + n, rng.randrange(len(seen))) for id in ids for n in range(_STEPS)]
        yield (
            "INSERT INTO episodes VALUES (?, '', 'go to the kitchen', 0, 0, 'stopped', ?)",
            [(id, outcome) for id in ids],
        )
        yield (
            "INSERT INTO observations VALUES (NULL, ?, ?, 0, 0, ?)",
            [(id, step, 1 + week * len(seen) + place) for id, step, place in steps],
        )
        yield (
            "INSERT INTO decisions VALUES (?, ?, ?, '[]', 0, 0.5)",
            [(id, step, seen[place].place) for id, step, place in steps],
        )


def _forget(path: str, place: str) -> dict[str, float]:
    began = time.monotonic()
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("bench", Path(path))
        memory.directory()
        listed = time.monotonic()
        memory.forget_place(place)
    return {
        "open the map and list its places (ms)": 1000 * (listed - began),
        "forget a place (ms)": 1000 * (time.monotonic() - listed),
        "peak memory of both (MB)": peak_memory_mb(),
    }


if __name__ == "__main__":
    print(json.dumps(_forget(*sys.argv[1:])))
