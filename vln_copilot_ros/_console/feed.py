"""Keeps the open pages up to date, over WebSockets."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import WSMsgType, web

from vln_copilot_ros._console.board import Board, Json
from vln_copilot_ros.core.errors import VlnError

MAX_PAGES = 16
_TICK_S = 0.1
_CAMERA_S = 0.2
_MAP_S = 0.5
_UNPROMPTED_MAP_S = 10.0  # The map may also be edited by another program.
_HEALTH_S = 1.0  # A page that hears nothing for a few of these says that it has lost touch.
_SEND_S = 10.0  # A page that takes no message for this long is dropped.
_PICTURE_PX = 480


class Feed:
    """Encodes each part of the state once when it changes. A slow page skips what it has missed.

    Args:
        board: The live state.
        draw_map: Gives the map's part.
        stop: Is called at once for any message from a page, which is its stop button's.
    """

    def __init__(
        self, board: Board, draw_map: Callable[[], Awaitable[Json]], stop: Callable[[], None]
    ) -> None:
        self._board = board
        self._draw_map = draw_map
        self._stop = stop
        self._pages: set[web.WebSocketResponse] = set()
        self._latest: dict[str, str | bytes] = {}

    async def run(self) -> None:
        await asyncio.gather(
            self._follow("talk", _TICK_S, self._board.talk),
            self._follow("drive", _TICK_S, self._board.drive),
            self._follow("health", _HEALTH_S, self._board.health, _HEALTH_S),
            self._follow("map", _MAP_S, self._draw_map, _UNPROMPTED_MAP_S),
            self._follow("camera", _CAMERA_S, lambda: asyncio.to_thread(self._encode_picture)),
        )

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._pages) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"{MAX_PAGES} pages are open, which is the limit")
        page = web.WebSocketResponse(timeout=1, heartbeat=_SEND_S, max_msg_size=64, compress=False)
        await page.prepare(request)
        self._pages.add(page)
        sending = asyncio.create_task(self._send_changes(page, request))
        try:
            async for message in page:
                if message.type == WSMsgType.TEXT:
                    self._stop()
        finally:
            sending.cancel()
            self._pages.discard(page)
        return page

    async def close(self) -> None:
        await asyncio.gather(*(page.close() for page in self._pages))

    async def _follow(
        self, name: str, period_s: float, make: Callable[[], object], anyway_s: float = float("inf")
    ) -> None:
        """Makes a part anew whenever the board's has changed, and at least each `anyway_s`."""
        version, made_at = -1, 0.0
        while True:
            is_due = version != self._board.versions[name] or time.monotonic() > made_at + anyway_s
            if self._pages and is_due:
                version, made_at = self._board.versions[name], time.monotonic()
                try:
                    part = await made if isinstance(made := make(), Awaitable) else made
                    self._publish(name, part)
                except VlnError:  # The robot is starting, or its map has just changed.
                    version = -1
            await asyncio.sleep(period_s if self._pages else _TICK_S)

    def _publish(self, name: str, part: object) -> None:
        message = part if isinstance(part, bytes) else json.dumps({name: part})
        if message and (name == "health" or message != self._latest.get(name)):
            self._latest[name] = message

    async def _send_changes(self, page: web.WebSocketResponse, request: web.Request) -> None:
        sent: dict[str, str | bytes] = {}
        with suppress(ConnectionError, asyncio.TimeoutError):
            while True:
                for name, message in list(self._latest.items()):
                    if sent.get(name) is not message:
                        sent[name] = message
                        is_text = isinstance(message, str)
                        send = page.send_str if is_text else page.send_bytes
                        await asyncio.wait_for(send(message), _SEND_S)  # type: ignore[arg-type]
                await asyncio.sleep(_TICK_S)
        if request.transport:
            request.transport.abort()

    def _encode_picture(self) -> bytes:
        if not (picture := self._board.picture):
            return b""
        from vln_copilot_ros.perception.images import jpeg, shrink

        return jpeg(shrink(picture(), _PICTURE_PX), 75)
