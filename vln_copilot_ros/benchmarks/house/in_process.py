"""Evaluates in the simulated house without ROS, from the same parameters as the nodes."""

from contextlib import ExitStack

from vln_copilot_ros.benchmarks.house._assembly import load_agent, put_in_house
from vln_copilot_ros.benchmarks.house._terminal import TerminalInput
from vln_copilot_ros.benchmarks.house.evaluation import summary
from vln_copilot_ros.profiles import parameters as kinds
from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.profiles.parameters import check_parameters


def evaluate_in_process(parameters: Parameters) -> None:
    """Run the house's episodes, write their report, and print a summary.

    Args:
        parameters: Each node's, by its name. There is a copilot or a recorder only if it is listed.
    """
    house = check_parameters(parameters["house_sim"], kinds.HouseSimParameters)
    with ExitStack() as stack:
        agent = stack.enter_context(load_agent(parameters))
        typed = TerminalInput(agent.cancel) if house.reads_terminal else ()
        evaluation, navigate = put_in_house(parameters, agent, stack)
        report = evaluation.run(navigate, agent.navigator.policy.info, "in-process", typed)
        print(summary(report, evaluation.out))
