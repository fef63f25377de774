"""The house's nodes without ROS: the same parameters and the same parts, in one process."""

from contextlib import ExitStack
from dataclasses import dataclass

from vln_copilot_ros.benchmarks.house_report import write_report
from vln_copilot_ros.benchmarks.house_tour import Tour, summary
from vln_copilot_ros.copilot.asking import Asker, Copilot
from vln_copilot_ros.copilot.loading import load_advisor
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Outcome, Situation, Step
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator, World
from vln_copilot_ros.nodes import parameters as kinds
from vln_copilot_ros.nodes.parameters import checked
from vln_copilot_ros.nodes.profiles import Parameters
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.worlds.house.local_robot import LocalRobot


def tour_in_process(parameters: Parameters) -> None:
    house = checked(parameters["house_sim"], kinds.HouseSimParameters)
    maps = checked(parameters["topo_map"], kinds.TopoMapParameters)
    steering = checked(parameters["policy"], kinds.PolicyParameters)
    with ExitStack() as stack:
        memory = LocalMemory(maps)
        stack.callback(memory.close)
        memory.open(maps.building, maps.map)
        policy = load_policy(steering.policy, steering.provider)
        tour = Tour(house, house.localiser)
        stack.callback(tour.simulator.camera.close)
        asker = Asker()
        if "copilot" in parameters:
            advisor = load_advisor(checked(parameters["copilot"], kinds.CopilotParameters))
            asker = Asker(_Overheard(advisor, tour), steering)
        navigator = Navigator(policy, memory, steering.max_steps, steering.min_confidence, asker)
        robot = LocalRobot(
            tour.simulator,
            memory,
            Observer(checked(parameters["captioner"], CaptionSettings)).observe,
            checked(parameters["panorama"], kinds.PanoramaParameters),
            checked(parameters["motion"], kinds.MotionParameters),
        )

        def pursue(instruction: str) -> tuple[Outcome, str]:
            try:
                return navigator.navigate(instruction, _Watched(robot, tour)), ""
            except VlnError as error:
                return navigator.outcome, str(error)

        report = tour.run(pursue, policy.info, "in-process")
        write_report(tour, report)
        print(summary(report, tour.out))


@dataclass
class _Watched:
    """A World that shows the tour what passes."""

    world: World
    tour: Tour

    def look(self, step: Step) -> Observation:
        observation = self.world.look(step)
        self.tour.see(step.number, observation)
        return observation

    def follow(self, decision: Decision) -> None:
        self.tour.decide(decision)
        self.world.follow(decision)


@dataclass
class _Overheard:
    """And a Copilot that does."""

    copilot: Copilot
    tour: Tour

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        guidance = self.copilot.ask(step, kind, situation, timeout_s)
        self.tour.hear(step.number, guidance)
        return guidance
