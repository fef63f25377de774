"""Draws the map, its captions, the policy's best candidates and its route as RViz markers."""

from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray
from vln_copilot_interfaces import msg

from vln_copilot_ros.core.geometry import Position
from vln_copilot_ros.memory.places import KnownPlace
from vln_copilot_ros.messages.decode import read_point
from vln_copilot_ros.nodes.conversions.messages import write_point

_CANDIDATES = 5  # How many of the highest-scoring places are marked.
# Each namespace's kind of marker, size in metres, and colour.
_STYLES = {
    "places": (Marker.SPHERE_LIST, 0.2, (0.2, 0.5, 0.9)),
    "frontier": (Marker.SPHERE_LIST, 0.12, (0.6, 0.6, 0.6)),
    "edges": (Marker.LINE_LIST, 0.02, (0.6, 0.6, 0.6)),
    "candidates": (Marker.SPHERE_LIST, 0.28, (1.0, 0.7, 0.1)),
    "route": (Marker.LINE_STRIP, 0.07, (0.2, 0.8, 0.4)),
    "captions": (Marker.TEXT_VIEW_FACING, 0.16, (1.0, 1.0, 1.0)),
}


def draw_map(places: Sequence[KnownPlace], decision: msg.Decision) -> MarkerArray:
    """Draw the places and the latest decision, in place of all earlier markers.

    The markers are in the decision's frame. They have no stamp, so that they move with that frame.
    """
    position_of = {place.id: place.position for place in places}
    ranked = sorted(zip(decision.logits, decision.choices, strict=True), reverse=True)
    edges = [end for place in places for other in place.neighbours for end in (place.id, other)]
    points = {
        "places": [place.position for place in places if place.stood_on],
        "frontier": [place.position for place in places if not place.stood_on],
        "edges": [position_of[end] for end in edges],
        "candidates": [
            position_of[place] for _, place in ranked[:_CANDIDATES] if place in position_of
        ],
        "route": [read_point(point) for point in decision.positions if decision.route],
    }
    markers = [_build_marker(name, positions) for name, positions in points.items() if positions]
    for number, place in enumerate(places):
        if text := ": ".join(filter(None, (place.name, place.caption))):
            markers.append(label := _build_marker("captions", ()))
            x, y, z = place.position
            label.id = number
            label.text = text
            label.pose.position = write_point((x, y, z + 0.4))
    markers.insert(0, Marker(action=Marker.DELETEALL))
    for marker in markers:
        marker.header.frame_id = decision.header.frame_id
    return MarkerArray(markers=markers)


def _build_marker(name: str, positions: Iterable[Position]) -> Marker:
    kind, size, (red, green, blue) = _STYLES[name]
    return Marker(
        ns=name,
        type=kind,
        scale=Vector3(x=size, y=size, z=size),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        points=[write_point(position) for position in positions],
        frame_locked=True,
    )
