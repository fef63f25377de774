"""A tour as one HTML page that needs no network."""

import math
from base64 import b64encode
from itertools import groupby

from vln_copilot_ros.benchmarks.house_tour import Tour
from vln_copilot_ros.benchmarks.scoring import Report
from vln_copilot_ros.benchmarks.templates import write_page


def write_report(tour: Tour, report: Report) -> None:
    models = {item.model for room in tour.plan.rooms for item in room.items}
    write_page(
        "house.html",
        tour.out / "report.html",
        {"points": _points, "jpeg": _jpeg, "degrees": math.degrees},
        plan=tour.plan,
        trips=tour.trips,
        report=report,
        creators=sorted({tour.furniture.creator(model) for model in models}),
    )


def _points(points: list[tuple[float, ...]]) -> str:
    """For SVG, whose y points down."""
    return " ".join(text for text, _ in groupby(f"{x:.2f},{-y:.2f}" for x, y, *_ in points))


def _jpeg(content: bytes) -> str:
    return "data:image/jpeg;base64," + b64encode(content).decode()
