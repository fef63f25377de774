"""A robot in the console's own process, as the simulated house has without ROS."""

import time
from collections.abc import Callable
from concurrent.futures import Future, TimeoutError
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from vln_copilot_ros._console.board import Board
from vln_copilot_ros._console.robot import MapListing
from vln_copilot_ros.agent import Agent
from vln_copilot_ros.core.cancellation import EpisodeHandle
from vln_copilot_ros.core.errors import MapError, VlnError
from vln_copilot_ros.core.records import KeepOutRule, Observation
from vln_copilot_ros.memory._store.episodes import PastEpisode
from vln_copilot_ros.navigator import World

T = TypeVar("T")

_MAP_S = 30.0
_IDLE_S = 0.02


class LocalAgentRobot:
    """The console's `Robot`. The agent's thread calls `work`, and `use_map` whenever it can.

    The map belongs to that thread, so the console's calls wait for their turn there.
    """

    def __init__(self, agent: Agent, board: Board) -> None:
        self._agent = agent
        self._board = board
        self._instructions: SimpleQueue[EpisodeHandle] = SimpleQueue()
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._is_closed = False
        agent.subscribe(board)

    def work(self, world: World) -> None:
        """Carries out the next instruction, or waits a moment for one."""
        self.use_map()
        with suppress(Empty):
            handle = self._instructions.get(timeout=_IDLE_S)
            outcome = self._agent.run(handle, world)
            ending = {"status": outcome.status, "reply": outcome.reply}  # If it never began.
            self._board.update(handle.episode, **ending)

    def use_map(self) -> None:
        """Answers the console's calls that are waiting."""
        while not self._calls.empty():
            call, answer = self._calls.get()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(call())
                except VlnError as error:
                    answer.set_exception(error)

    def stop(self) -> None:
        self.send("stop")

    def send(self, instruction: str) -> None:
        handle = self._agent.submit(instruction)
        self._board.update(handle.episode, instruction=instruction)
        self._instructions.put(handle)

    def list_map(self) -> MapListing:
        memory = self._agent.map
        return self._call(
            lambda: MapListing(memory.directory(), tuple(memory.store.rules()), memory.store.home())
        )

    def observation(self, number: int) -> Observation:
        return self._call(lambda: self._agent.map.observation(number))

    def episodes(self, count: int) -> list[PastEpisode]:
        return self._call(lambda: self._agent.map.store._latest_episodes(count))

    def name_place(self, place: str, name: str) -> None:
        self._call(lambda: self._agent.map.name_place(place, name))

    def set_home(self, place: str) -> None:
        self._call(lambda: self._agent.map.set_home(place))

    def add_rule(self, rule: KeepOutRule) -> None:
        self._call(lambda: self._agent.map.add_rule(rule))

    def remove_rule(self, words: str) -> None:
        self._call(lambda: self._agent.map.remove_rule(words))

    def forget_place(self, place: str) -> None:
        self._call(lambda: self._agent.map.forget_place(place))

    def teach(self, request: str, place: str) -> None:
        self._call(lambda: self._agent.map.teach(request, place))

    def close(self) -> None:
        """Lets go of any call that is waiting."""
        self._is_closed = True

    def _call(self, call: Callable[[], T]) -> T:
        answer: Future[T] = Future()
        self._calls.put((call, answer))
        deadline = time.monotonic() + _MAP_S
        while not self._is_closed and time.monotonic() < deadline:
            with suppress(TimeoutError):
                return answer.result(0.2)
        answer.cancel()
        raise MapError(f"the map was busy for {_MAP_S:g} s")
