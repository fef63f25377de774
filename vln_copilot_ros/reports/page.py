"""Makes the report: one HTML page, which needs no network, of one or two traces."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from vln_copilot_ros.reports.layout import layouts
from vln_copilot_ros.reports.templates import write_page
from vln_copilot_ros.reports.trace import MapUpdate, read_trace


def write_report(traces: Sequence[Path], path: Path) -> None:
    """Write the page of one trace, or of two side by side.

    Its content security policy lets the browser run our script alone, whatever the traces hold.

    Raises:
        InputError: A trace is damaged, or has a newer format.
    """
    script, style = (
        (files(__package__) / "pages" / name).read_text(encoding="utf-8")
        for name in ("report.js", "report.css")
    )
    write_page(
        "report.html",
        path,
        runs=[map(_escape_json, _read_page_lines(trace)) for trace in traces],
        script=Markup(script),
        digest=Markup(b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        style=Markup(style),
    )


def _read_page_lines(trace: Path) -> Iterator[str]:
    updates = []
    for line in read_trace(trace):
        if isinstance(line, MapUpdate):
            updates.append(line)
        else:
            yield line.model_dump_json()
    for name, layout in layouts(updates).items():
        floors = layout.floors()
        places = [(place, x, y, floors[place]) for place, (x, y, _) in layout.places.items()]
        drawn = {"edges": layout.edges, "shapes": [shape.model_dump() for shape in layout.shapes]}
        yield json.dumps({"kind": "layout", "building": name, "places": places, **drawn})


def _escape_json(line: str) -> Markup:
    """Escape JSON so that it cannot close the script element that holds it."""
    return Markup(line.replace("<", "\\u003c"))
