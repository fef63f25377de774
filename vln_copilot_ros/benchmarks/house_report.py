"""A tour as one HTML page that needs no network."""

import math
from base64 import b64encode
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from vln_copilot_ros.benchmarks.house_tour import Tour
from vln_copilot_ros.benchmarks.scoring import Report
from vln_copilot_ros.core.files import replacing


def write_report(tour: Tour, report: Report) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"points": _points, "jpeg": _jpeg, "degrees": math.degrees}
    models = {item.model for room in tour.plan.rooms for item in room.items}
    page = pages.get_template("house.html").render(
        plan=tour.plan,
        trips=tour.trips,
        report=report,
        creators=sorted({tour.furniture.creator(model) for model in models}),
    )
    with replacing(tour.out / "report.html") as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _points(points: list[tuple[float, ...]]) -> str:
    """For SVG, whose y points down."""
    return " ".join(text for text, _ in groupby(f"{x:.2f},{-y:.2f}" for x, y, *_ in points))


def _jpeg(content: bytes) -> str:
    return "data:image/jpeg;base64," + b64encode(content).decode()
