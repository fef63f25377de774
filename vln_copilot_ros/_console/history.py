"""Past instructions: their list, and the report page of each."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from vln_copilot_ros._console.board import Exchange, Json
from vln_copilot_ros.memory._store.episodes import PastEpisode
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.reports.page import write_report
from vln_copilot_ros.reports.trace import EpisodeRecord, Note
from vln_copilot_ros.reports.tracer import Tracer, translation

_BUILDING = "home"


def episode_json(past: PastEpisode) -> Json:
    outcome = past.outcome
    return {
        "id": past.id,
        "instruction": past.instruction,
        "time": past.started_at,
        "status": outcome.status if outcome else "",
        "reply": outcome.reply if outcome else "",
        "end": outcome.path[-1] if outcome and outcome.path else "",
    }


def render_report(past: PastEpisode, exchange: Exchange, places: Sequence[KnownPlace]) -> str:
    """Returns the page of one episode. It has the steps too, if the console watched them."""
    positions = {place.id: place.position for place in places}
    edges = [(p.id, other) for p in places for other in p.neighbours if other in positions]
    with TemporaryDirectory(prefix="vln-copilot-") as folder:
        with closing(Tracer(Path(folder, "trace.jsonl"), past.instruction[:80])) as tracer:
            tracer.extend(_BUILDING, positions, edges)
            steps = sorted(exchange.seen.copy().items())
            moves = [tracer.move(_BUILDING, seen, exchange.decisions.get(n)) for n, seen in steps]
            if not moves:
                tracer.write(Note(text="The console saw no steps of this instruction."))
            outcome = past.outcome
            record = EpisodeRecord(
                id=past.id[:8],
                building=_BUILDING,
                instruction=past.instruction,
                status=outcome.status if outcome else "",
                reply=outcome.reply if outcome else "",
                translation=translation(outcome.guidance if outcome else ()),
                path=tuple(
                    place for place in (outcome.path if outcome else ()) if place in positions
                ),
                moves=moves,
            )
            tracer.write(record)
        write_report([tracer.path], page := Path(folder, "report.html"))
        return page.read_text(encoding="utf-8")
