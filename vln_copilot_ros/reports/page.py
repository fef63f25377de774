"""One or two traces as an HTML page that needs no network."""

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
    """The browser runs our one script and nothing else, whatever the traces hold."""
    script, style = (
        (files(__package__) / "pages" / name).read_text(encoding="utf-8")
        for name in ("report.js", "report.css")
    )
    write_page(
        "report.html",
        path,
        runs=[map(_inert, _lines(trace)) for trace in traces],
        script=Markup(script),
        digest=Markup(b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        style=Markup(style),
    )


def _lines(trace: Path) -> Iterator[str]:
    extensions = []
    for line in read_trace(trace):
        if isinstance(line, MapUpdate):
            extensions.append(line)
        else:
            yield line.model_dump_json()
    for name, layout in layouts(extensions).items():
        floors = layout.floors()
        places = [(place, x, y, floors[place]) for place, (x, y, _) in layout.places.items()]
        drawn = {"edges": layout.edges, "shapes": [shape.model_dump() for shape in layout.shapes]}
        yield json.dumps({"kind": "layout", "building": name, "places": places, **drawn})


def _inert(line: str) -> Markup:
    """JSON that cannot end its element."""
    return Markup(line.replace("<", "\\u003c"))
