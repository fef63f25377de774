"""The console's web server, which runs on a thread of its own."""

import asyncio
import hashlib
import socket
from base64 import b64encode
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from threading import Thread
from typing import Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from vln_copilot_ros._console.access import Gate, Handler
from vln_copilot_ros._console.board import Board, Json
from vln_copilot_ros._console.feed import Feed
from vln_copilot_ros._console.history import episode_json, render_report
from vln_copilot_ros._console.mirror import MapMirror
from vln_copilot_ros._console.robot import Robot
from vln_copilot_ros._console.voice import MAX_SECONDS, RATE_HZ, Transcriber
from vln_copilot_ros.core.errors import InputError, VlnError
from vln_copilot_ros.core.limits import MAX_INSTRUCTION_CHARS, check_instruction
from vln_copilot_ros.profiles.parameters import ConsoleParameters

T = TypeVar("T")

_MAX_BODY_BYTES = 2 * RATE_HZ * MAX_SECONDS + 2**10  # Speech is the largest.
_REMEMBERED_COMMANDS = 1000
_LISTED_EPISODES = 100
_WORK_S = 60.0
_CLOSE_S = 5.0


class _Command(BaseModel):
    """`id` is the page's own for it. A second command with the same id does nothing."""

    id: str = Field(min_length=1, max_length=64)
    do: Literal["say", "name", "home", "keep out", "allow", "forget", "teach"]
    words: str = Field(default="", max_length=MAX_INSTRUCTION_CHARS)
    place: str = Field(default="", max_length=200)


class Console:
    """Serves the page from when it is made until `close`.

    Attributes:
        address: The page's, with its token.

    Raises:
        InputError: The port cannot be used.
        MissingDependencyError: Voice was asked for, and Whisper cannot be loaded.
    """

    def __init__(self, robot: Robot, board: Board, settings: ConsoleParameters) -> None:
        self._robot = robot
        self._board = board
        self._voice = None if settings.voice.lower() == "off" else Transcriber(settings.voice)
        self._mirror = MapMirror(robot)
        self._gate = Gate(settings.console_host)
        self._feed = Feed(board, lambda: self._work(self._draw_map), robot.stop)
        self._done: dict[str, None] = {}
        self._page, self._policy = _build_page(has_voice=self._voice is not None)
        self._map_thread, self._voice_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        listener = _listen(settings.console_host, settings.console_port)
        self.address = f"{_origin_of(listener)}/?token={self._gate.token}"
        self._closing = False
        self._thread = Thread(target=asyncio.run, args=[self._serve(listener)], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join(_CLOSE_S)
        for pool in (self._map_thread, self._voice_thread):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _serve(self, listener: socket.socket) -> None:
        middlewares = [self._gate.check, _explain_errors]
        app = web.Application(middlewares=middlewares, client_max_size=_MAX_BODY_BYTES)
        app.on_response_prepare.append(self._gate.add_headers)
        app.add_routes(
            [
                web.get("/", self._get_page),
                web.get("/live", self._feed.serve),
                web.get("/pictures", self._get_pictures),
                web.get("/search", self._get_search),
                web.get("/history", self._get_history),
                web.get("/report", self._get_report),
                web.post("/stop", self._post_stop),
                web.post("/command", self._post_command),
                web.post("/voice", self._post_voice),
            ]
        )
        # An access log would hold the token.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        feeding = asyncio.create_task(self._feed.run())
        while not (self._closing or feeding.done()):
            await asyncio.sleep(0.1)
        await self._feed.close()
        await runner.cleanup()
        if not feeding.cancel():
            feeding.result()

    def _work(self, job: Callable[[], T], pool: ThreadPoolExecutor | None = None) -> Awaitable[T]:
        """Runs what may be slow on another thread, so that a stop is never kept waiting."""
        return _within_deadline(asyncio.wrap_future((pool or self._map_thread).submit(job)))

    def _draw_map(self) -> Json:
        self._mirror.refresh()
        return self._mirror.draw(with_objects=not self._board.is_busy)

    async def _get_page(self, _: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": self._policy}
        return web.Response(text=self._page, content_type="text/html", headers=headers)

    async def _get_pictures(self, request: web.Request) -> web.Response:
        place = request.query.get("place", "")
        return web.json_response(await self._work(lambda: self._mirror.pictures(place)))

    async def _get_search(self, request: web.Request) -> web.Response:
        def search() -> list[Json]:
            self._mirror.refresh()
            return self._mirror.search(request.query.get("words", ""))

        return web.json_response(await self._work(search))

    async def _get_history(self, _: web.Request) -> web.Response:
        episodes = await self._work(lambda: self._robot.episodes(_LISTED_EPISODES))
        return web.json_response([*map(episode_json, episodes)])

    async def _get_report(self, request: web.Request) -> web.Response:
        def render() -> str:
            self._mirror.refresh()
            for past in self._robot.episodes(_LISTED_EPISODES):
                if past.id == request.query.get("episode"):
                    return render_report(past, self._board.exchange(past.id), self._mirror.places)
            raise InputError(f"that is none of the latest {_LISTED_EPISODES} instructions")

        return web.Response(text=await self._work(render), content_type="text/html")

    async def _post_stop(self, _: web.Request) -> web.Response:
        self._robot.stop()
        return web.json_response({})

    async def _post_voice(self, request: web.Request) -> web.Response:
        if not (voice := self._voice):
            raise InputError("voice is off: start the console with voice set to default")
        audio = await request.read()
        words = await self._work(lambda: voice.transcribe(audio), self._voice_thread)
        return web.json_response({"words": words})

    async def _post_command(self, request: web.Request) -> web.Response:
        try:
            command = _Command.model_validate_json(await request.read())
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
        if command.id not in self._done:
            self._done[command.id] = None
            if len(self._done) > _REMEMBERED_COMMANDS:
                del self._done[next(iter(self._done))]
            if command.do == "say":
                check_instruction(command.words)
                self._robot.send(command.words)
            else:
                await self._work(lambda: self._edit_map(command))
        return web.json_response({})

    def _edit_map(self, command: _Command) -> None:
        robot, place = self._robot, command.place
        self._mirror.refresh()
        if command.do != "allow" and not any(known.id == place for known in self._mirror.places):
            raise InputError("the map no longer has that place")
        match command.do:
            case "name":
                robot.name_place(place, command.words)
            case "home":
                robot.set_home(place)
            case "keep out":
                robot.add_rule(self._mirror.rule_around(place))
            case "allow":
                robot.remove_rule(command.words)
            case "teach":
                check_instruction(command.words)
                robot.teach(command.words, place)
            case "forget":
                if self._board.is_busy:
                    raise InputError("stop the robot before it forgets a place")
                robot.forget_place(place)
                self._board.erase(place)
        self._board.versions["map"] += 1


@web.middleware
async def _explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except VlnError as error:
        raise web.HTTPBadRequest(text=str(error).encode(errors="replace").decode()) from error


async def _within_deadline(work: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(work, _WORK_S)
    except asyncio.TimeoutError:
        raise VlnError(f"the robot did not answer within {_WORK_S:g} s") from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"the console cannot listen on {host} port {port}: {reason}. Set console_port or "
            "console_host"
        ) from error


def _origin_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if host in ("0.0.0.0", "::"):
        host = f"{socket.gethostname().partition('.')[0]}.local"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _build_page(has_voice: bool) -> tuple[str, str]:
    """Returns the page, with its style and scripts inside, and a policy that runs only those."""

    def read(name: str) -> str:
        return (files(__package__) / "pages" / name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in ("link", "map", "panels", "voice"))
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = read("console.html").replace("VOICE", "on" if has_voice else "off")
    page = page.replace("/* style */", read("console.css")).replace("/* script */", script)
    sources = f"img-src data: blob:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return page, f"default-src 'none'; connect-src 'self'; form-action 'none'; {sources}"
