"""Joins an agent, a robot and a simulated house in one process, from the nodes' parameters."""

from contextlib import ExitStack, closing

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.house.evaluation import HouseEvaluation, Navigate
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


def load_agent(parameters: Parameters) -> Agent:
    """The agent of the `policy`, `topo_map` and `copilot` nodes. Its map is not yet open."""
    maps = check_parameters(parameters["topo_map"], kinds.TopoMapParameters)
    settings = check_parameters(parameters["policy"], kinds.PolicyParameters)
    copilot = None
    if "copilot" in parameters:
        copilot = check_parameters(parameters["copilot"], kinds.CopilotParameters)
    return Agent.load(
        settings,
        map=maps,
        copilot=copilot,
        asking=settings,
        adapt=settings.adapt,
        min_confidence=settings.min_confidence,
    )


def put_in_house(
    parameters: Parameters, agent: Agent, stack: ExitStack, observer: Observer | None = None
) -> tuple[HouseEvaluation, Navigate]:
    """Give the agent a robot, as `build_house` does, whose instructions the evaluation scores."""
    evaluation, robot = build_house(parameters, agent, stack, observer)
    agent.subscribe(evaluation.on_event)

    def navigate(instruction: str, label: str) -> tuple[Outcome, str]:
        try:
            return agent.navigate(
                instruction, robot, label=label, may_ask=evaluation.may_ask, check=True
            ), ""
        except VlnError as error:
            return agent.outcome, str(error)

    return evaluation, navigate


def build_house(
    parameters: Parameters, agent: Agent, stack: ExitStack, observer: Observer | None = None
) -> tuple[HouseEvaluation, LocalRobot]:
    """Open the agent's map, and make a robot in the house of `house_sim`, which `stack` closes.

    An `observer` saves loading the captioner again.
    """
    house = check_parameters(parameters["house_sim"], kinds.HouseSimParameters)
    maps = check_parameters(parameters["topo_map"], kinds.TopoMapParameters)
    motion = check_parameters(parameters["motion"], kinds.MotionParameters)
    agent.map.open(maps.building, maps.map)
    limits = Velocity(motion.speed_m_s, motion.turn_rad_s)
    evaluation = HouseEvaluation(house, house.localiser, limits)
    stack.callback(evaluation.simulator.camera.close)
    observer = observer or Observer(check_parameters(parameters["captioner"], CaptionSettings))
    return evaluation, _build_robot(parameters, agent, evaluation, observer, stack)


def _build_robot(
    parameters: Parameters,
    agent: Agent,
    evaluation: HouseEvaluation,
    observer: Observer,
    stack: ExitStack,
) -> LocalRobot:
    """The robot's stack on the evaluation's simulator. `stack` closes its bag, if it records."""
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
        if settings.sensors:
            sensor_recorder = SensorRecorder(bag, settings.pictures_hz, evaluation.simulator.mounts)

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
