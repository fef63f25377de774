"""Measures how well the robot finds things in simulated houses that it has explored.

A house is explored once, and its map is kept in --maps. Each measurement starts from a copy of it.
Delete the maps after a change to perception.
"""

import argparse
import json
import shutil
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from vln_copilot_ros.benchmarks.house._things import KINDS, describe_things, summarise_things
from vln_copilot_ros.benchmarks.house.in_process import evaluate_in_process
from vln_copilot_ros.profiles.layers import house_parameters, with_copilot, with_recorder


def run_house(policy: str, map_file: Path, out: Path, **house: object) -> list[dict]:
    """Runs the demo in this process, and returns its episodes. What it prints goes to log.txt."""
    parameters = house_parameters()
    parameters["house_sim"] |= {"episodes": 1, "out": str(out), **house}
    parameters["policy"]["policy"] = policy
    parameters["topo_map"]["map"] = str(map_file)
    began = time.process_time()
    with (out / "log.txt").open("w", encoding="utf-8") as log, redirect_stdout(log):
        evaluate_in_process(with_recorder(with_copilot(parameters), False))
    print(f"{out}: {time.process_time() - began:.0f} s of CPU", flush=True)
    return json.loads((out / "episodes.json").read_text(encoding="utf-8"))


def fresh_map(out: Path) -> Path:
    """Returns the path for a run's own map, with nothing left there of an earlier run's."""
    out.mkdir(parents=True, exist_ok=True)
    for file in out.glob("map.sqlite*"):
        file.unlink()
    return out / "map.sqlite"


def explored_map(house: int, policy: str, maps: Path) -> Path:
    kept = maps / f"{house}.sqlite"
    if not kept.exists():
        file = fresh_map(maps / f"exploring-{house}")
        (episode,) = run_house(policy, file, file.parent, house=house, instruction="explore")
        if episode["status"] != "arrived":
            sys.exit(f"house {house} was not explored: {episode['reply']}")
        file.replace(kept)
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("houses", type=int, nargs="+", help="1 to 3 are for development")
    parser.add_argument("--requests", choices=("things", *KINDS), default="things")
    parser.add_argument("--policy", default="default")
    parser.add_argument("--maps", type=Path, default=Path("runs/house-maps"))
    parser.add_argument("--out", type=Path, default=Path("runs/house-things"))
    options = parser.parse_args()
    episodes = []
    for house in options.houses:
        file = fresh_map(options.out / str(house))
        shutil.copy(explored_map(house, options.policy, options.maps), file)
        episodes += run_house(
            options.policy, file, file.parent, house=house, requests=options.requests
        )
    summary = summarise_things(episode["thing"] for episode in episodes)
    (options.out / "things.json").write_text(json.dumps(summary, indent=2), encoding="utf-8")
    print(describe_things(summary))
    print("collisions:", sum(episode["collisions"] for episode in episodes))


if __name__ == "__main__":
    main()
