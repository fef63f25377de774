"""Prints the places and the episodes of a map file, which a robot may be writing meanwhile.

navigate_a_house.py makes one.

    python examples/read_a_map.py [home.sqlite]
"""

import sys

from vln_copilot_ros import MapStore, VlnError


def describe(store: MapStore) -> None:
    names = store.names()
    latest = {seen.place: seen for _, seen in store.current_observations()}
    print(f"{len(latest)} mapped places")
    for place, observation in latest.items():
        x, y, _ = observation.position
        name = f' "{names[place]}"' if place in names else ""
        print(f"  {place}{name} at ({x:.1f}, {y:.1f}) m: {observation.caption}")
        print(f"    leads to {', '.join(way.place for way in observation.waypoints)}")

    print("Episodes")
    for episode in store.episodes():
        path = episode.outcome.path if episode.outcome else ()
        print(f'  "{episode.instruction}" {episode.ending or "unfinished"}: {" -> ".join(path)}')


try:
    with MapStore(sys.argv[1] if len(sys.argv) > 1 else "home.sqlite", read_only=True) as store:
        describe(store)
except VlnError as error:  # Each of the package's errors is one, and names its cause.
    sys.exit(str(error))
