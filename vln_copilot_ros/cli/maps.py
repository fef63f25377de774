"""Look into a saved map, or change it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import MapSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.memory._typed_rules import rule_for, rules_about
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.store import MapStore

_PLACE = "its id or its name"
_ROOM = "a place's id, a name, or a kind of room"


def configure(parser: ArgumentParser) -> None:
    actions, made = parser.add_subparsers(metavar="ACTION", required=True), {}
    for action in (info, draw, search, name, teach, keep_out, allow, home, forget, export):
        text = action.__doc__
        made[action] = actions.add_parser(
            action.__name__.replace("_", "-"), help=text, description=text
        )
        made[action].add_argument("map", type=user_path, metavar="MAP", help="its .sqlite file")
        made[action].set_defaults(action=action)
    made[info].add_argument("--places", action="store_true", help="also list the places")
    made[draw].add_argument("--out", type=user_path, default="map.png", help="a .png, .svg or .pdf")
    made[search].add_argument("words", nargs="+", metavar="WORDS", help="what to look for")
    made[search].add_argument("--top", type=int, default=5, metavar="N", help="how many to list")
    made[name].add_argument("place", metavar="PLACE", help=_PLACE)
    made[name].add_argument("name", metavar="NAME", help='"" removes it')
    made[teach].add_argument("words", metavar="WORDS", help="a request")
    made[teach].add_argument("place", metavar="PLACE", help=f'{_PLACE}; "" removes the meaning')
    made[keep_out].add_argument("room", metavar="ROOM", help=_ROOM)
    made[allow].add_argument("room", metavar="ROOM", help=f"{_ROOM}, or a rule's words")
    made[home].add_argument("place", metavar="PLACE", help=f'{_PLACE}; "" unsets the home')
    made[forget].add_argument("place", metavar="PLACE", help=_PLACE)
    made[export].add_argument(
        "--out", type=user_path, required=True, help="a .graphml, a .json or a .yaml"
    )


def run(arguments: Namespace) -> None:
    arguments.action(arguments)


def info(arguments: Namespace) -> None:
    """Count what it holds."""
    with closing(MapStore(arguments.map, read_only=True)) as store:
        chart, episodes = MapOverview(store), sum(1 for _ in store.episodes())
        stood_on = sum(place.stood_on for place in chart.places.values())
        print(f"places: {stood_on:,} stood on, {len(chart.places) - stood_on:,} only seen")
        print(f"edges: {len(chart.edges):,}, {chart.length_m():,.0f} m in all")
        print(f"episodes: {episodes:,}, with {store.observation_count():,} observations")
        for place in chart.places.values():
            if arguments.places or place.name:
                print(chart.describe(place.id))
        for words, meant in store.meanings().items():
            print(f"{words!r} means {chart.describe(meant)}")
        for line in chart.describe_rooms():
            print(line)


def draw(arguments: Namespace) -> None:
    """Draw it from above, floor by floor."""
    from vln_copilot_ros.reports import drawing
    from vln_copilot_ros.reports.layout import Layout

    chart = _chart(arguments.map)
    layout = Layout({id: place.position for id, place in chart.places.items()}, chart.edges)
    drawing.draw(
        layout,
        arguments.out,
        arguments.map.name,
        labels=chart.labels(),
        forbidden=chart.forbidden(),
    )
    print(f"wrote {arguments.out}")


def search(arguments: Namespace) -> None:
    """List the places that best fit some words."""
    from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

    check_instruction(words := " ".join(arguments.words))
    if arguments.top < 1:
        raise InputError("--top must be 1 or more")
    chart = _chart(arguments.map)
    for fit, place, seen in chart.search(words, SentenceEncoder())[: arguments.top]:
        print(f"{fit:.2f}  {chart.describe(place, seen)}")


def name(arguments: Namespace) -> None:
    """Name a place, so that an instruction which holds the name leads there."""
    with _memory(arguments.map) as memory:
        memory.name_place(arguments.place, arguments.name)
    print(f"{arguments.place} is named {arguments.name!r}" if arguments.name else "name removed")


def teach(arguments: Namespace) -> None:
    """Have a request, and its rewordings, lead to a place."""
    check_instruction(arguments.words)
    with _memory(arguments.map) as memory:
        memory.teach(arguments.words, arguments.place)
    print(f"{arguments.words!r} means {arguments.place}" if arguments.place else "meaning removed")


def keep_out(arguments: Namespace) -> None:
    """Keep the robot out of a room, or out of every room of a kind."""
    with _memory(arguments.map) as memory:
        overview = MapOverview(memory.store)
        memory.add_rule(rule := rule_for(overview, arguments.room))
    print(f"keep out: {overview.describe_rule(rule)}")


def allow(arguments: Namespace) -> None:
    """Let the robot into a room again."""
    with _memory(arguments.map) as memory:
        for rule in rules_about(MapOverview(memory.store), arguments.room):
            memory.remove_rule(rule.words)
            print(f"allowed: {rule.words}")


def home(arguments: Namespace) -> None:
    """Set the place that "go home" leads to."""
    with _memory(arguments.map) as memory:
        memory.set_home(arguments.place)
    print(f"home is {arguments.place}" if arguments.place else "home unset")


def forget(arguments: Namespace) -> None:
    """Erase what was seen from a place, and the edges to it."""
    with _memory(arguments.map) as memory:
        memory.forget_place(arguments.place)
    print(f"forgot {arguments.place}")


def export(arguments: Namespace) -> None:
    """Write its graph as GraphML or in Matterport3D's form, or its rules as a Nav2 keepout mask."""
    from vln_copilot_ros.worlds.graph_files import export_graph

    export_graph(_chart(arguments.map), arguments.out)
    print(f"wrote {arguments.out}")


def _chart(path: Path) -> MapOverview:
    with closing(MapStore(path, read_only=True)) as store:
        return MapOverview(store)


@contextmanager
def _memory(path: Path) -> Iterator[LocalMemory]:
    MapStore(path, read_only=True).close()  # A writer would create a map that is not there.
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("map", path)
        yield memory
