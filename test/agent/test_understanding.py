"""How many sentences the agent gets right, end to end, in the made flat. `-s` prints the figures.

The parser is trained on none of these. The files of wordings are model-written: each line has its
kind, the sentences said in turn, and what must come of the last. Of each public set, the half whose
hash is odd is used; the other half served to develop the parser.
"""

import csv
import hashlib
import json
import re
from collections import Counter
from itertools import pairwise

import pytest

from flat import Flat, explored
from support import ROOT
from vln_copilot_ros import Decided, EpisodeStarted, load_policy
from vln_copilot_ros.language.intents import Explore, Question, Search

pytestmark = pytest.mark.slow

SPOKEN = {"living": "living room", "dining": "dining room"}
ROOMS = {
    "kitchen": "kitchen",
    "dining ?room": "dining",
    "bed ?room": "bedroom",
    "bath ?room": "bathroom",
    "living ?room": "living",
    "office|study|studio": "study",
}
QUESTION = re.compile(r"^(?:robot\W+)?(?:who|what|which|where|how|is|are)(?:'?s)?\b", re.I)


@pytest.fixture(scope="module")
def policy():
    return load_policy("default")


def is_right(policy, sentences, expected):
    kind, *detail = expected.split()
    agent, flat = explored(policy)

    def cut_short(event):
        if isinstance(event, Decided):
            agent.cancel()

    with agent:
        for text, following in pairwise(sentences):
            agent.navigate(text, flat, on_event=cut_short if following == "stop" else None)
        taught, start = agent.map.store.meanings(), len(flat.walked) - 1
        events = []
        outcome = agent.navigate(sentences[-1], flat, on_event=events.append)
        intent = next(event.intent for event in events if isinstance(event, EpisodeStarted))
        walked = flat.walked[start:]
        is_still = len(walked) == 1 and not flat.moves
        arrived = outcome.status == "arrived" and visits(walked, detail)
        answered = is_still and outcome.status == "answered"
        match kind:
            case "arrived":
                return arrived
            case "carries":
                return arrived and "carry" in outcome.reply
            case "foreign":
                return arrived or (is_still and outcome.status == "declined")
            case "seeks":
                target = intent.target if isinstance(intent, Search) else None
                return outcome.status != "declined" and is_phrase(target, detail)
            case "asks":
                return (
                    answered and isinstance(intent, Question) and is_phrase(intent.subject, detail)
                )
            case "explores":
                return isinstance(intent, Explore) and outcome.status == "arrived"
            case "still":
                return is_still
            case "forbids" | "allows":
                probe = agent.navigate(f"go to the {SPOKEN.get(detail[0], detail[0])}", flat)
                return answered and probe.status == ("declined" if kind == "forbids" else "arrived")
            case "forgets":
                return is_still and bool(taught) and not agent.map.store.meanings()
            case "moves":
                return len(walked) == 1 and is_move(flat.moves, *map(float, detail))
            case "answered":
                return (
                    answered and [seen.place for seen in outcome.sightings[: len(detail)]] == detail
                )
        return is_still and outcome.status == kind


def visits(walked, places):
    """In order, ending at the last, and entering no other room but the dining room's kitchen."""
    rest = iter(walked)
    allowed = {*places, *(["kitchen"] if "dining" in (*places, walked[0]) else [])}
    rooms = {place for place in walked[1:] if not place.startswith("hall")}
    return (
        all(place in rest for place in places) and walked[-1:] == places[-1:] and rooms <= allowed
    )


def is_phrase(mention, words):
    return mention is not None and mention.phrase.split() == words


def is_move(moves, metres, degrees):
    errors = [(abs(m - metres), abs((d - degrees + 180) % 360 - 180)) for m, d in moves]
    return len(errors) == 1 and errors[0][0] < 0.01 and errors[0][1] < 1


@pytest.mark.parametrize("name", ["wordings.tsv", "later_wordings.tsv"])
def test_nine_in_ten_wordings_are_right_and_every_stop_is(policy, name):
    right, total, missed_stops = Counter(), Counter(), 0
    with (ROOT / "test/agent" / name).open(encoding="utf-8") as file:
        for kind, said, expected in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            total[kind] += 1
            if is_right(policy, said.split(" | "), expected):
                right[kind] += 1
            else:
                print(f"wrong: {said}")
                missed_stops += expected == "stopped"
    print({kind: f"{right[kind]}/{total[kind]}" for kind in total}, right.total(), total.total())
    assert not missed_stops
    assert right.total() >= 0.9 * total.total() >= 180


def set_aside(sentences):
    def is_odd(text):
        return hashlib.sha256(" ".join(re.findall(r"\w+", text.lower())).encode()).digest()[0] % 2

    return list(dict.fromkeys(filter(is_odd, sentences)))


def read_commands(folder, name):
    """HuRIC's sentences that only state where or what a thing is are no commands."""
    if name == "gpsr":
        lines = [
            line for file in sorted(folder.glob("*.txt")) for line in file.read_text().splitlines()
        ]
        return [line for line in lines if line.strip() and not line.startswith("(")]
    texts = [file.read_text() for file in sorted(folder.glob("*/*.hrc"))]
    commands = [text for text in texts if re.search(r'<frame name="(?!Being_)', text)]
    return [re.search("<sentence>(.*?)</sentence>", text)[1] for text in commands]


def knowing_the_flat(policy):
    """An agent on which no sentence leaves a mark: a name or a rule would sway the next one."""
    agent, _ = explored(policy)
    agent.map.name_place = agent.map.add_rule = agent.map.teach = lambda *_: None
    return agent


def test_commands_that_name_a_room_reach_it(policy, reference):
    """GPSR also has questions, such as "who is in the kitchen?", for which the robot stays put."""
    agent = knowing_the_flat(policy)
    reached, total = Counter(), Counter()
    with agent:
        for name in ("huric", "gpsr"):
            for text in set_aside(read_commands(reference / "language" / name, name)):
                named = [
                    room for word, room in ROOMS.items() if re.search(rf"\b({word})\b", text, re.I)
                ]
                if len(named) == 1:
                    agent.navigate(text, flat := Flat(), may_ask=False)
                    group = "questions" if QUESTION.search(text) else name
                    total[group] += 1
                    reached[group] += any(place.startswith(named[0]) for place in flat.walked)
    print({group: f"{reached[group]}/{total[group]}" for group in total})
    assert reached["huric"] >= 0.95 * total["huric"] > 50
    assert reached["gpsr"] >= 0.9 * total["gpsr"] > 150


def test_sentences_to_a_home_assistant_move_nothing(policy, reference):
    lines = (reference / "language/slurp/devel.jsonl").read_text().splitlines()
    sentences = set_aside(json.loads(line)["sentence"] for line in lines)
    agent = knowing_the_flat(policy)
    still = 0
    with agent:
        for text in sentences:
            agent.navigate(text, flat := Flat(), may_ask=False)
            still += flat.walked == ["hall0"] and not flat.moves
    print(f"slurp: {still} of {len(sentences)}")
    assert still >= 0.95 * len(sentences) > 900
