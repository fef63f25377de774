"""Evaluates in the simulated house without ROS, from the same parameters as the nodes."""

from contextlib import ExitStack, closing

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.house._terminal import TerminalInput
from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation, summary
from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.records import Observation, Outcome
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.messages.encode import policy_info_fields
from vln_copilot_ros.perception.observer import Observer
from vln_copilot_ros.perception.panorama import Panorama
from vln_copilot_ros.profiles import parameters as kinds
from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.profiles.parameters import check_parameters
from vln_copilot_ros.robot.behaviours import Velocity
from vln_copilot_ros.worlds.bags.recorder import EpisodeRecorder
from vln_copilot_ros.worlds.bags.writer import BagWriter
from vln_copilot_ros.worlds.house.local_robot import LocalRobot
from vln_copilot_ros.worlds.house.sensor_recorder import SensorRecorder


def evaluate_in_process(parameters: Parameters) -> None:
    """Run the house's episodes, write their report, and print a summary.

    Args:
        parameters: Each node's, by its name. There is a copilot or a recorder only if it is listed.
    """
    house = check_parameters(parameters["house_sim"], kinds.HouseSimParameters)
    maps = check_parameters(parameters["topo_map"], kinds.TopoMapParameters)
    motion = check_parameters(parameters["motion"], kinds.MotionParameters)
    with ExitStack() as stack:
        agent = stack.enter_context(_load_agent(parameters, maps))
        typed = TerminalInput(agent.cancel) if house.reads_terminal else ()
        agent.map.open(maps.building, maps.map)
        evaluation = HouseEvaluation(
            house, house.localiser, Velocity(motion.speed_m_s, motion.turn_rad_s)
        )
        stack.callback(evaluation.simulator.camera.close)
        agent.subscribe(evaluation.on_event)
        robot = _build_robot(parameters, agent, evaluation, stack)

        def navigate(instruction: str, label: str) -> tuple[Outcome, str]:
            try:
                return agent.navigate(
                    instruction, robot, label=label, may_ask=evaluation.may_ask, check=True
                ), ""
            except VlnError as error:
                return agent.outcome, str(error)

        report = evaluation.run(navigate, agent.navigator.policy.info, "in-process", typed)
        print(summary(report, evaluation.out))


def _load_agent(parameters: Parameters, maps: kinds.TopoMapParameters) -> Agent:
    settings = check_parameters(parameters["policy"], kinds.PolicyParameters)
    copilot = None
    if "copilot" in parameters:
        copilot = check_parameters(parameters["copilot"], kinds.CopilotParameters)
    return Agent.load(
        settings, map=maps, copilot=copilot, asking=settings, min_confidence=settings.min_confidence
    )


def _build_robot(
    parameters: Parameters, agent: Agent, evaluation: HouseEvaluation, stack: ExitStack
) -> LocalRobot:
    """The robot's stack on the evaluation's simulator. `stack` closes its bag, if it records."""
    observer = Observer(check_parameters(parameters["captioner"], CaptionSettings))
    recorder = sensor_recorder = None
    if "recorder" in parameters:
        settings = check_parameters(parameters["recorder"], kinds.RecorderParameters)
        bag = stack.enter_context(closing(BagWriter(settings.bag or evaluation.out / "bag")))
        navigator = agent.navigator
        info = policy_info_fields(
            navigator.policy.info,
            navigator.max_steps,
            navigator.min_confidence,
            navigator.asker.settings,
        )
        recorder = EpisodeRecorder(bag, info, agent.map, lambda: robot.now(), lambda: robot.frame)
        agent.subscribe(recorder)
        sensor_recorder = SensorRecorder(bag, settings.pictures_hz) if settings.sensors else None

    def observe(panorama: Panorama) -> Observation:
        if recorder:
            recorder.write_panorama(panorama)
        return observer.observe(panorama)

    robot = LocalRobot(
        evaluation.simulator,
        agent.map,
        observe,
        check_parameters(parameters["panorama"], kinds.PanoramaParameters),
        check_parameters(parameters["motion"], kinds.MotionParameters),
        sensor_recorder,
    )
    robot.needs_all_views = bool(agent.navigator.policy.info.view_width)
    return robot
