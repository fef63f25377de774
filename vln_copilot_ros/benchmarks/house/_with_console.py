"""Serves the console for the simulated house, without ROS."""

import time
from contextlib import ExitStack, closing

from vln_copilot_ros._console.board import Board
from vln_copilot_ros._console.local import LocalAgentRobot
from vln_copilot_ros._console.server import Console
from vln_copilot_ros.benchmarks.house._assembly import build_house, load_agent
from vln_copilot_ros.language.parser import load_parser
from vln_copilot_ros.profiles.layers import Parameters
from vln_copilot_ros.profiles.parameters import ConsoleParameters, check_parameters
from vln_copilot_ros.worlds.house.simulator import STEP_S
from vln_copilot_ros.worlds.house.turtlebot import Readings

_MAX_SPEED_UP = 4  # Of simulated time, so that a person can follow the robot and stop it.
_CAMERA_S = 0.3


def serve_console(parameters: Parameters) -> None:
    """Print the console's address, and carry out its instructions until interrupted."""
    with ExitStack() as stack:
        agent = stack.enter_context(load_agent(parameters))
        _, world = build_house(parameters, agent, stack)
        load_parser()
        board = Board()
        robot = LocalAgentRobot(agent, board)
        stepped_at = shown_at = 0.0

        def show(readings: Readings) -> None:
            nonlocal stepped_at, shown_at
            board.move(world.pose())
            if readings.colour and time.monotonic() > shown_at + _CAMERA_S:
                board.show(readings.colour.pixels().copy)  # OpenGL renders only on this thread.
                shown_at = time.monotonic()
            robot.use_map()
            time.sleep(max(stepped_at + STEP_S / _MAX_SPEED_UP - time.monotonic(), 0))
            stepped_at = time.monotonic()

        world._on_step = show
        for _ in range(2):
            world.pause()
        for node in parameters.keys() - {"watchdog"}:
            board.report(node, 0, "", lasting=True)
        settings = check_parameters(parameters["console"], ConsoleParameters)
        console = stack.enter_context(closing(Console(robot, board, settings)))
        stack.callback(robot.close)
        print(f"The console is at {console.address}", flush=True)
        while True:
            robot.work(world)
