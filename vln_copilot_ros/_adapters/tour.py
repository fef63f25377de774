"""The house's evaluation, told of each step by a method of its own. Today it takes events."""

from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Step
from vln_copilot_ros.events import Decided, Guided, Observed


class Tour(HouseEvaluation):
    def see(self, number: int, observation: Observation) -> None:
        self.on_event(Observed(Step("", number), observation))

    def hear(self, number: int, guidance: Guidance) -> None:
        self.on_event(Guided(Step("", number), guidance))

    def decide(self, decision: Decision) -> None:
        self.on_event(Decided(decision))
