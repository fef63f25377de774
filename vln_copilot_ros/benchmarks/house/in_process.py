"""The house's nodes without ROS: the same parameters and the same parts, in one process."""

from contextlib import ExitStack, closing
from dataclasses import dataclass

from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation, summary
from vln_copilot_ros.copilot.client import Copilot, CopilotClient
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.records import Decision, Guidance, Observation, Outcome, Situation, Step
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.memory.narration import Narrator
from vln_copilot_ros.memory.recall import LocalMemory
from vln_copilot_ros.navigator import Navigator, World
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.profiles import parameters as kinds
from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.profiles.parameters import check_parameters
from vln_copilot_ros.worlds.bags.recorder import Tape
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.local_robot import LocalRobot
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder


def evaluate_in_process(parameters: Parameters) -> None:
    house = check_parameters(parameters["house_sim"], kinds.HouseSimParameters)
    maps = check_parameters(parameters["topo_map"], kinds.TopoMapParameters)
    steering = check_parameters(parameters["policy"], kinds.PolicyParameters)
    with ExitStack() as stack:
        memory = LocalMemory(maps)
        stack.callback(memory.close)
        memory.open(maps.building, maps.map)
        policy = load_policy(steering.policy, steering.provider, steering.window)
        tour = HouseEvaluation(house, house.localiser)
        stack.callback(tour.simulator.camera.close)
        observer = Observer(check_parameters(parameters["captioner"], CaptionSettings))
        advisor = None
        if "copilot" in parameters:
            advisor = load_copilot(check_parameters(parameters["copilot"], kinds.CopilotParameters))
        limits, tape, sensor_tape = (steering.max_steps, steering.min_confidence), None, None
        if "recorder" in parameters:
            recorder = check_parameters(parameters["recorder"], kinds.RecorderParameters)
            bag = stack.enter_context(closing(BagWriter(recorder.bag or tour.out / "bag")))
            asking = steering if advisor else None
            tape = Tape(bag, lambda: tour.simulator.now, policy.info, *limits, asking)
            sensor_tape = SensorRecorder(bag, recorder.pictures_hz) if recorder.sensors else None
        asker = CopilotClient(advisor and _Overheard(advisor, tour, tape), steering)
        navigator = Navigator(policy, Narrator(memory, tape) if tape else memory, *limits, asker)
        robot = LocalRobot(
            tour.simulator,
            memory,
            lambda panorama: observer.observe(tape.panorama(panorama) if tape else panorama),
            check_parameters(parameters["panorama"], kinds.PanoramaParameters),
            check_parameters(parameters["motion"], kinds.MotionParameters),
            sensor_tape,
        )

        def pursue(instruction: str, label: str) -> tuple[Outcome, str]:
            try:
                return navigator.navigate(instruction, _Watched(robot, tour, tape), label), ""
            except VlnError as error:
                return navigator.outcome, str(error)

        print(summary(tour.run(pursue, policy.info, "in-process"), tour.out))


@dataclass
class _Watched:
    """A World that shows the tour, and any tape, what passes."""

    world: World
    tour: HouseEvaluation
    tape: Tape | None

    def look(self, step: Step) -> Observation:
        observation = self.tape.look(self.world.look, step) if self.tape else self.world.look(step)
        self.tour.see(step.number, observation)
        return observation

    def follow(self, decision: Decision) -> None:
        self.tour.decide(decision)
        if self.tape:
            return self.tape.follow(self.world.follow, decision)
        self.world.follow(decision)


@dataclass
class _Overheard:
    """And a Copilot that does."""

    copilot: Copilot
    tour: HouseEvaluation
    tape: Tape | None

    def ask(self, step: Step, kind: str, situation: Situation, timeout_s: float) -> Guidance:
        guidance = self.copilot.ask(step, kind, situation, timeout_s)
        self.tour.hear(step.number, guidance)
        if self.tape:
            self.tape.guidance(step, guidance)
        return guidance
