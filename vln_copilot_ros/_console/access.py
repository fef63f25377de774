"""Who may use the console, and how often. It drives a robot, and shows the inside of a home."""

import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_REQUESTS_PER_S = 10.0
_BURST = 40
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # The token is in the address.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Gate:
    """Checks each request's Host, Origin and token, and limits the rate of all but a stop.

    Attributes:
        token: The secret that every request must carry. It is new at each start.
    """

    def __init__(self, host: str) -> None:
        self.token = secrets.token_urlsafe(18)
        machine = socket.gethostname().lower()
        self._names = {"localhost", host.lower(), machine, f"{machine}.local"}
        self._credit = float(_BURST)
        self._credited_at = time.monotonic()

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not self._is_own_name(host):
            raise web.HTTPForbidden(text="this is not a name of the robot's")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in (
            f"{s}://{host.lower()}" for s in ("http", "https")
        ):
            raise web.HTTPForbidden(text="another site's page may not use the console")
        given = request.query.get("token", "").encode(errors="replace")
        if not secrets.compare_digest(given, self.token.encode()):
            raise web.HTTPUnauthorized(text="open the whole address that the console printed")
        if request.path != "/stop" and not self._spend():
            raise web.HTTPTooManyRequests(text="too many requests; wait a moment")
        return await handler(request)

    async def add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    def _is_own_name(self, host: str) -> bool:
        """Another site can point its own name at the robot, but it cannot own a bare address."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        return False

    def _spend(self) -> bool:
        before, self._credited_at = self._credited_at, time.monotonic()
        self._credit = min(self._credit + (self._credited_at - before) * _REQUESTS_PER_S, _BURST)
        if self._credit < 1:
            return False
        self._credit -= 1
        return True
