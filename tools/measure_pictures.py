"""Measures the search for things and rooms in photographs of the flat 17DRP5sb8fy.

It gives success rates beside the nearest embedding's, how often a request ends `not_found`, and
the calibration of the confidence, which it plots. With --fit it uses the development labels alone,
and prints the constants of memory/_pictures/query.py.
"""

import argparse
import json
import tempfile
from copy import deepcopy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import yaml
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from vln_copilot_ros.cli.main import main
from vln_copilot_ros.memory._pictures import query
from vln_copilot_ros.perception._image_text.phrases import phrases_of
from vln_copilot_ros.perception._image_text.regions import model_of, to_unit
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations

SCAN = "17DRP5sb8fy"
LABELS = yaml.safe_load(Path(__file__).with_name("flat_labels.yaml").read_text())
VERBS = {"things": "find the", "rooms": "go to the"}
BINS = np.linspace(0, 1, 6)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("world", type=Path, help="what `vln-copilot world` made of the flat")
parser.add_argument("--things", type=Path, help="episodes that ask for things, in REVERIE's form")
parser.add_argument("--rooms", type=Path, help="episodes that ask for rooms")
parser.add_argument("--fit", action="store_true")
parser.add_argument("--plot", type=Path, default="calibration.svg")
arguments, eval_options = parser.parse_known_args()
observations = load_observations(DataFolder(arguments.world), SCAN, ObservationSpec())
places = sorted(observations)


def make_episodes(kind: str, goals_by_phrase: dict[str, str]) -> list[dict]:
    """A request for each phrase. That for an absent thing has no goal."""
    episodes = []
    for number, (phrase, starts) in enumerate(goals_by_phrase.items()):
        goals = [place for place in places if place.startswith(tuple(starts.split()))]
        episode = {"id": f"{kind} {phrase}", "scan": SCAN, "heading": 0.0, "goals": goals or None}
        text = f"{VERBS[kind]} {phrase}"
        episodes.append(episode | {"path": [places[number % len(places)]], "instructions": [text]})
    return episodes


def absent(part: str, kind: str) -> list[dict]:
    return make_episodes(kind, {p.strip(): "" for p in LABELS[part][f"absent_{kind}"].split(",")})


def run(sets: dict[str, list[dict]], *more: str) -> list[dict]:
    """Evaluate all the sets on one explored map, and note each episode's outcome in it."""
    episodes = [episode for listed in sets.values() for episode in listed]
    for number, episode in enumerate(episodes):
        episode["id"] = str(number)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "episodes.json")).write_text(json.dumps(episodes))
        options = [
            "--data",
            arguments.world,
            "--episodes",
            file,
            "--out",
            folder,
            *eval_options,
            *more,
        ]
        assert main(["eval", "--task", "reverie", "--memory", "explored", *map(str, options)]) == 0
        outcomes, results = (
            {row["instr_id"]: row for row in json.loads(Path(folder, name).read_text())}
            for name in ("outcomes.json", "results.json")
        )
    for episode in episodes:
        episode |= outcomes[name := f"{episode['id']}_0"]
        episode["right"] = results[name]["trajectory"][-1][0] in (episode["goals"] or ())
    return episodes


def nearest_embedding(episode: dict) -> str:
    """The baseline: the place of the whole view that is most similar to the words."""
    phrase = episode["instructions"][0].partition(" the ")[2]
    embeddings = [observations[place].embeddings for place in places]
    (words,) = phrases_of(model_of(embeddings[0].encoder)).embed([phrase])
    return places[np.argmax([(to_unit(e.vectors[:, 0]) @ words).max() for e in embeddings])]


def plot_calibration(confidences: np.ndarray, right: np.ndarray) -> float:
    """Returns the expected calibration error, over five bins."""
    bins = [inside for n in range(5) if (inside := np.digitize(confidences, BINS[1:-1]) == n).any()]
    said, true = (np.array([values[b].mean() for b in bins]) for values in (confidences, right))
    counts = [int(inside.sum()) for inside in bins]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "calibration"}
    _, axes = plt.subplots(figsize=(4, 4), layout="constrained")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(said, true, "o-")
    for x, y, count in zip(said, true, counts, strict=True):
        axes.annotate(f"{count} requests", (x, y), (6, -10), textcoords="offset points", size=8)
    axes.set(xlabel="Confidence", ylabel="Share that ended at a goal")
    plt.savefig(arguments.plot, metadata={"Date": None, "Creator": None})
    return np.average(np.abs(said - true), weights=counts)


part = "development" if arguments.fit else "reported"
sets = {}
for kind in VERBS:
    if arguments.fit:
        sets[kind] = make_episodes(kind, LABELS[part][kind])
    else:
        sets[kind] = json.loads(getattr(arguments, kind).read_text())
    sets[f"absent {kind}"] = absent(part, kind)
episodes = run(sets)
for name, listed in sets.items():
    missing = np.mean([episode["status"] == "not_found" for episode in listed])
    line = f"{name}: {len(listed)} requests, {missing:.1%} not found"
    if listed[0]["goals"]:
        line += f", SR {100 * np.mean([e['right'] for e in listed]):.1f}, nearest embedding "
        line += f"{100 * np.mean([nearest_embedding(e) in e['goals'] for e in listed]):.1f}"
    print(line)
confidences, right = (np.array([e[key] for e in episodes]) for key in ("confidence", "right"))
print(f"calibration error: {plot_calibration(confidences, right):.3f}")
if arguments.fit:
    things = sets["things"] + sets["absent things"]
    things = deepcopy(things) + run({"things": things}, "--views", "12")  # A TurtleBot2's too.
    things = [episode for episode in things if 0 < episode["confidence"] < 1]
    scores = query._MIDPOINT + logit([[e["confidence"]] for e in things]) / query._SLOPE
    model = LogisticRegression(C=100).fit(scores, [episode["right"] for episode in things])
    (slope,) = model.coef_[0]
    print(f"slope {slope:.2f}, midpoint {-model.intercept_[0] / slope:.2f}")
