"""Real nodes in processes of their own, and a node of the test's that talks to them."""

import os
import subprocess
import threading
import uuid
from functools import partial

import pytest
import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from vln_copilot_interfaces.action import Navigate
from vln_copilot_interfaces.msg import Heartbeat

import driving
from forked import ForkedProcess
from support import wait_for
from vln_copilot_ros.nodes.bringup.processes import node_command, private_environment, stop_process


class Graph:
    def __init__(self, folder):
        self._folder, self.namespace = folder, f"/test_{uuid.uuid4().hex[:8]}"
        self._processes = []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("test", namespace=self.namespace, context=self._context)
        self._client = ActionClient(self.node, Navigate, "navigate")
        self._beats = self.listen(Heartbeat, "policy/heartbeat")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def start(self, name, prelude="", fresh=False, **parameters):
        """`prelude` is Python to run in the node's process before it starts.

        A `fresh` node gets a new interpreter, as on a robot. The others are forked.
        """
        python, _, module, *arguments = node_command(name, parameters, self._folder, self.namespace)
        code = f"{prelude}\nimport runpy; runpy.run_module('{module}', run_name='__main__')"
        with (path := self._folder / f"{name}.log").open("w") as log:
            if fresh or "PYTEST_VERSION" not in os.environ:  # A fork would rerun a plain script.
                process = subprocess.Popen([python, "-c", code, *arguments], stderr=log)
            else:
                process = ForkedProcess(code, arguments, path)
        self._processes.append(process)
        return process

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def has_heard_policy(self):
        """A reply is lost unless the server has found the client too, which its heartbeats show."""
        return len(self._beats) > 3

    def send(self, instruction, feedback=None):
        """The accepted goal's handle."""
        assert self._client.wait_for_server(60)
        wait_for(self.has_heard_policy)
        goal = Navigate.Goal(instruction=instruction)
        return self.ask(self._client.send_goal_async, goal, feedback)

    def result(self, goal):
        return self.ask(goal.get_result_async)

    def ask(self, request, *arguments, timeout_s=60, wait=wait_for):
        sent = self._executor.create_task(request, *arguments)
        wait(lambda: sent.done() and sent.result().done(), timeout_s)
        return sent.result().result()

    def close(self):
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            stop_process(process)
        self._executor.create_task(self._closing.set)
        self._thread.join(10)
        self._executor.shutdown()
        self._client.destroy()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)

    def _spin(self):
        while not self._closing.is_set():
            self._executor.spin_once(timeout_sec=0.5)


@pytest.fixture
def start_robot(graph):
    return partial(driving.start_robot, graph)


@pytest.fixture
def graph(tmp_path, monkeypatch):
    private = private_environment()
    for name in os.environ.keys() - private.keys():
        monkeypatch.delenv(name)
    for name, value in private.items():
        monkeypatch.setenv(name, value)
    graph = Graph(tmp_path)
    yield graph
    graph.close()
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
