"""Show, search, edit, import or export a saved map."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.settings import CaptionSettings, MapSettings
from vln_copilot_ros.core.user_input import user_path
from vln_copilot_ros.memory._search import find_words
from vln_copilot_ros.memory._typed_rules import rule_for, rules_about
from vln_copilot_ros.memory.overview import MapOverview
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.worlds._map_import import Alignment, import_map

_PLACE = "the place's id or name"
_ROOM = "a place's id, a name, or a kind of room"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    parsers = {}
    for action in (info, draw, search, name, teach, keep_out, allow, home, forget, embed, export):
        text = action.__doc__
        parsers[action] = actions.add_parser(
            action.__name__.replace("_", "-"), help=text, description=text
        )
        parsers[action].add_argument(
            "map", type=user_path, metavar="MAP", help="the map's .sqlite file"
        )
        parsers[action].set_defaults(action=action)
    parsers[info].add_argument("--places", action="store_true", help="also list the places")
    parsers[draw].add_argument(
        "--out",
        type=user_path,
        default="map.png",
        metavar="FILE",
        help="a .png, .svg or .pdf (default: map.png)",
    )
    parsers[search].add_argument("words", nargs="+", metavar="WORDS", help="what to look for")
    parsers[search].add_argument(
        "--top", type=int, default=5, metavar="N", help="how many places to list (default: 5)"
    )
    parsers[name].add_argument("place", metavar="PLACE", help=_PLACE)
    parsers[name].add_argument("name", metavar="NAME", help='the new name; "" removes it')
    parsers[teach].add_argument("words", metavar="WORDS", help="the instruction")
    parsers[teach].add_argument(
        "place", metavar="PLACE", help=f'{_PLACE}; "" removes the taught request'
    )
    parsers[keep_out].add_argument("room", metavar="ROOM", help=_ROOM)
    parsers[allow].add_argument("room", metavar="ROOM", help=f"{_ROOM}, or a rule's words")
    parsers[home].add_argument("place", metavar="PLACE", help=f'{_PLACE}; "" unsets the home')
    parsers[forget].add_argument("place", metavar="PLACE", help=_PLACE)
    without = CaptionSettings.model_fields.keys() - {"embedding_model", "provider"}
    add_options(parsers[embed], CaptionSettings, "the model", without)
    parsers[export].add_argument(
        "--out",
        type=user_path,
        required=True,
        metavar="FILE",
        help="a .graphml, a .json, a .geojson or a .yaml",
    )
    importing = actions.add_parser("import", help=_import.__doc__, description=_import.__doc__)
    importing.set_defaults(action=_import)
    text = "a Matterport3D connectivity file, a Nav2 route graph or map.yaml, or a table of poses"
    importing.add_argument("source", type=user_path, metavar="FILE", help=text)
    text = "the new map's .sqlite file"
    importing.add_argument("--out", type=user_path, required=True, metavar="MAP", help=text)
    add_options(importing, Alignment, "aligning it with the robot's map frame")


def run(arguments: Namespace) -> None:
    arguments.action(arguments)


def info(arguments: Namespace) -> None:
    """Count the map's places, edges and episodes, and list what it was taught."""
    with closing(MapStore(arguments.map, read_only=True)) as store:
        overview = MapOverview(store)
        episodes = store.episode_count()
        mapped = sum(place.stood_on for place in overview.places.values())
        print(f"places: {mapped:,} stood on, {len(overview.places) - mapped:,} only seen")
        print(f"edges: {len(overview.edges):,}, {overview.length_m():,.0f} m in all")
        print(f"episodes: {episodes:,}, with {store.observation_count():,} observations")
        for place in overview.places.values():
            if arguments.places or place.name:
                print(overview.describe(place.id))
        for words, target in store.meanings().items():
            print(f"{words!r} means {overview.describe(target)}")
        for line in overview.describe_rooms():
            print(line)


def draw(arguments: Namespace) -> None:
    """Draw the map from above, floor by floor."""
    from vln_copilot_ros.reports import drawing
    from vln_copilot_ros.reports.layout import Layout

    overview = _read_overview(arguments.map)
    layout = Layout({id: place.position for id, place in overview.places.items()}, overview.edges)
    drawing.draw(
        layout,
        arguments.out,
        arguments.map.name,
        labels=overview.labels(),
        forbidden=overview.forbidden(),
    )
    print(f"wrote {arguments.out}")


def search(arguments: Namespace) -> None:
    """List the places that best match a description."""
    from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

    check_instruction(words := " ".join(arguments.words))
    if arguments.top < 1:
        raise InputError("--top must be 1 or more")
    overview = _read_overview(arguments.map)
    if not any(map(overview.rooms.is_pictured, overview.places)):
        for similarity, place, seen in overview.search(words, SentenceEncoder())[: arguments.top]:
            print(f"{similarity:.2f}  {overview.describe(place, seen)}")
        return
    matches = find_words(overview.rooms, words)[: arguments.top]
    for match in matches:
        at = " at ({:.1f}, {:.1f}, {:.1f})".format(*match.position) if match.position else ""
        print(f"{match.fit:.2f}  {overview.describe(match.place, f'in {match.room.label}{at}')}")
    if not matches:
        print(f"nothing in the map's pictures fits {words!r}")


def name(arguments: Namespace) -> None:
    """Name a place, so that an instruction with that name in it leads there."""
    with _open_memory(arguments.map) as memory:
        memory.name_place(arguments.place, arguments.name)
    print(f"{arguments.place} is named {arguments.name!r}" if arguments.name else "name removed")


def teach(arguments: Namespace) -> None:
    """Make an instruction, and its paraphrases, lead to a place."""
    check_instruction(arguments.words)
    with _open_memory(arguments.map) as memory:
        memory.teach(arguments.words, arguments.place)
    print(f"{arguments.words!r} means {arguments.place}" if arguments.place else "meaning removed")


def keep_out(arguments: Namespace) -> None:
    """Keep the robot out of a room, or out of every room of a kind."""
    with _open_memory(arguments.map) as memory:
        overview = MapOverview(memory.store)
        memory.add_rule(rule := rule_for(overview, arguments.room))
    print(f"keep out: {overview.describe_rule(rule)}")


def allow(arguments: Namespace) -> None:
    """Let the robot into a room again."""
    with _open_memory(arguments.map) as memory:
        for rule in rules_about(MapOverview(memory.store), arguments.room):
            memory.remove_rule(rule.words)
            print(f"allowed: {rule.words}")


def home(arguments: Namespace) -> None:
    """Set the place that "go home" leads to."""
    with _open_memory(arguments.map) as memory:
        memory.set_home(arguments.place)
    print(f"home is {arguments.place}" if arguments.place else "home unset")


def forget(arguments: Namespace) -> None:
    """Erase what was seen from a place, and the edges to it."""
    with _open_memory(arguments.map) as memory:
        memory.forget_place(arguments.place)
    print(f"forgot {arguments.place}")


def embed(arguments: Namespace) -> None:
    """Embed the thumbnails of an old map, so that any words can be found in it."""
    require_extra("vision", "embedding a map")
    from vln_copilot_ros.memory._thumbnails import embed_thumbnails
    from vln_copilot_ros.perception._image_text.regions import MODEL

    settings = read_options(arguments, CaptionSettings)
    if (model := settings.embedding_model).lower() == "off":
        raise InputError("--embedding-model must be auto, a SigLIP model or its folder, not off")
    with _open_memory(arguments.map) as memory:
        counts = embed_thumbnails(
            memory.store, MODEL if model == "auto" else model, settings.provider
        )
    summary = ", ".join(f"{count:,} {what}" for what, count in sorted(counts.items()))
    print(f"places: {summary or 'none'}")


def export(arguments: Namespace) -> None:
    """Write the graph as GraphML, for Matterport3D or for Nav2, or the rules as a keepout mask."""
    from vln_copilot_ros.worlds.graph_files import export_graph

    export_graph(_read_overview(arguments.map), arguments.out)
    print(f"wrote {arguments.out}")


def _import(arguments: Namespace) -> None:
    """Start a new map from another tool's places. The robot looks at each when it gets there."""
    graph = import_map(arguments.source, arguments.out, read_options(arguments, Alignment))
    print(f"wrote {arguments.out}: {len(graph):,} places and {len(graph.edges):,} edges")


def _read_overview(path: Path) -> MapOverview:
    with closing(MapStore(path, read_only=True)) as store:
        return MapOverview(store)


@contextmanager
def _open_memory(path: Path) -> Iterator[LocalMemory]:
    MapStore(path, read_only=True).close()  # A writer would create a map that is not there.
    with closing(LocalMemory(MapSettings(memory="retained"))) as memory:
        memory.open("map", path)
        yield memory
