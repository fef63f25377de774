"""A console for an agent in the made flat, which works on a thread of its own, as in the demo."""

import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

from pictured_flat import PicturedFlat

from support import wait_for
from vln_copilot_ros import Agent
from vln_copilot_ros._console.board import Board
from vln_copilot_ros._console.local import LocalAgentRobot
from vln_copilot_ros._console.server import Console
from vln_copilot_ros.core.cancellation import raise_if_cancelled
from vln_copilot_ros.profiles.parameters import ConsoleParameters

THINGS = [("guitar", "study", (-3.5, 10.2)), ("red sofa", "living", (3.9, 6.5))]


class HeldFlat(PicturedFlat):
    """While `is_held`, a drive lasts until it is cancelled."""

    is_held = is_driving = False

    def follow(self, decision):
        self.is_driving = True
        try:
            wait_for(lambda: raise_if_cancelled() or self.on_wait() or not self.is_held)
        finally:
            self.is_driving = False
        super().follow(decision)


@contextmanager
def serve_flat(policy, path, **settings):
    """Gives the `console`, its `board`, its `robot` and the `flat`, which has been explored."""
    served = SimpleNamespace(board=Board(), flat=HeldFlat(THINGS, sensor="laser"), robot=None)
    closing_down = threading.Event()

    def work():
        with Agent.load(policy, map=path, copilot="builtin", max_steps=40) as agent:
            served.flat.on_wait = bool
            agent.navigate("explore", served.flat, check=True)
            robot = LocalAgentRobot(agent, served.board)
            served.flat.on_wait, served.robot = robot.use_map, robot
            while not closing_down.is_set():
                robot.work(served.flat)
                served.board.move(served.flat.pose())

    (thread := threading.Thread(target=work)).start()
    try:
        wait_for(lambda: served.robot or not thread.is_alive(), 300)
        settings = ConsoleParameters(console_port=0, **settings)
        with closing(Console(served.robot, served.board, settings)) as served.console:
            yield served
            served.robot.close()
    finally:
        served.flat.is_held = False
        closing_down.set()
        thread.join(60)
