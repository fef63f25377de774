"""Times the console's stop button, and what open pages cost a decision."""

import asyncio
import re
from concurrent.futures import Future
from functools import partial
from statistics import median
from subprocess import PIPE, Popen
from threading import Event, Thread

import aiohttp

from vln_copilot_ros.core.errors import WorldError
from vln_copilot_ros.core.settings import CaptionSettings
from vln_copilot_ros.nodes._timing.deciding import _DecisionTrial
from vln_copilot_ros.nodes._timing.stopping import _StopTrial
from vln_copilot_ros.nodes._timing.trial import Trial, run_trial
from vln_copilot_ros.nodes.bringup.processes import node_command, stop_process

_PAGES = 5
_ROUNDS = 8  # With pages and without, in turn, since a machine's speed drifts.
_DECISIONS = 8
_SOCKET_S = 30.0


def time_console(models: CaptionSettings) -> dict[str, float]:
    """Returns figures by name. Each name ends with its unit."""
    return run_trial(_ButtonTrial) | run_trial(partial(_PagesTrial, models))


class _Pages:
    """Starts the `console` node, and reads its live feed as browsers do, without drawing it."""

    def __init__(self, trial: Trial) -> None:
        own = {"console_port": 0, "camera_topic": "camera/color/image_raw"}
        command = node_command("console", own, trial._folder, trial.get_namespace())
        process = trial.processes["console"] = Popen(command, stdout=PIPE)
        trial._cleanup.callback(stop_process, process)
        trial.await_nodes()
        assert process.stdout
        if not (address := re.search(rb"http\S+", process.stdout.readline())):
            raise WorldError("the console printed no address")
        self._address = address[0].decode().replace("/?", "/live?")
        self._sockets: list[aiohttp.ClientWebSocketResponse] = []
        self._readers: list[Future[None]] = []
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        self._trial = trial
        trial._cleanup.callback(self.close)

    def open(self, count: int) -> None:
        self._readers = [
            asyncio.run_coroutine_threadsafe(self._read(), self._loop) for _ in range(count)
        ]
        self._trial.wait_for(lambda: len(self._sockets) == count, "no page opened", _SOCKET_S)

    def press_stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._sockets[0].send_str("stop"), self._loop)

    def close(self) -> None:
        while self._sockets:
            asyncio.run_coroutine_threadsafe(self._sockets.pop().close(), self._loop)
        for reader in self._readers:
            reader.result(_SOCKET_S)

    async def _read(self) -> None:
        async with aiohttp.ClientSession() as session, session.ws_connect(self._address) as socket:
            self._sockets.append(socket)
            async for _ in socket:
                pass


class _ButtonTrial(_StopTrial):
    def __init__(self, stopping: Event) -> None:
        super().__init__(
            f"from the stop button to zero velocity, with {_PAGES} pages (ms)", stopping
        )

    def measure(self) -> None:
        self._pages = _Pages(self)
        self._pages.open(_PAGES)
        super().measure()

    def _cause_stop(self) -> None:
        self._pages.press_stop()


class _PagesTrial(_DecisionTrial):
    def measure(self) -> None:
        self._start_nodes()
        self.figures.clear()
        pages = _Pages(self)
        self._decide_ms()
        times_ms: dict[int, list[float]] = {0: [], _PAGES: []}
        for count in [*times_ms] * _ROUNDS:
            pages.open(count)
            times_ms[count] += [self._decide_ms() for _ in range(_DECISIONS)]
            pages.close()
        for count, times in times_ms.items():
            self.figures[f"a decision at a known place, with {count} pages (median ms)"] = median(
                times
            )
        slower = median(times_ms[_PAGES]) / median(times_ms[0]) - 1
        self.figures["slower with the pages (%)"] = 100 * slower
