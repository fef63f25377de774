"""Gives the agent a policy of your own: here, one that looks for the instruction's words.

A policy scores stopping, and each place that could be chosen. The agent takes the highest score,
and does the rest: the map, the route, and instructions such as "go back".

    python examples/write_a_policy.py
"""

from collections.abc import Sequence

from write_a_world import Flat

from vln_copilot_ros import Agent, Observation, PolicyInfo, Scores
from vln_copilot_ros.memory.topo_map import TopoMap

FILLERS = {"a", "an", "and", "find", "go", "the", "to", "with"}
COST_PER_METRE = 0.01  # Of two places that fit equally well, the nearer wins.


def keywords(text: str) -> set[str]:
    return set(text.lower().split()) - FILLERS


class KeywordPolicy:
    info = PolicyInfo(name="keywords", digest="", runtime="Python", grounds=False)

    def forget(self) -> None:
        self.seen: dict[str, set[str]] = {}

    def instruct(self, instruction: str) -> None:
        self.wanted = keywords(instruction)

    def observe(self, *observations: Observation) -> None:
        for observation in observations:
            self.seen[observation.place] = keywords(observation.caption)
            for waypoint in observation.waypoints:  # Until it is visited, one view describes it.
                caption = observation.views[waypoint.view].caption
                self.seen.setdefault(waypoint.place, keywords(caption))

    def score(self, topo_map: TopoMap, visits: Sequence[str], guidance: str = "") -> Scores:
        here = visits[-1]
        metres = topo_map.paths_from(here).lengths
        choosable = topo_map.choosable(visits)
        places = {
            place: self.fit(place) - COST_PER_METRE * float(metres[row])
            for row, place in enumerate(topo_map.places)
            if choosable[row]
        }
        fit = self.fit(here)
        return Scores(stop=fit if fit > 0.5 else -1.0, places=places, confidence=fit)

    def fit(self, place: str) -> float:
        """The fraction of the instruction's keywords that were seen at a place."""
        return len(self.wanted & self.seen[place]) / max(len(self.wanted), 1)


if __name__ == "__main__":
    flat = Flat()
    with Agent.load(KeywordPolicy()) as agent:
        for instruction in ("find the wardrobe", "go to the stove"):
            outcome = agent.navigate(instruction, flat)
            print(f"{instruction}: {' -> '.join(outcome.path)}")
