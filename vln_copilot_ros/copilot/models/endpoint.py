"""JSON over HTTP, within a deadline and a size, for a server that may be slow, busy or broken.

It follows no redirect and uses no proxy, so the key goes only where the user sent it.
"""

import http.client
import json
import os
import socket
import time
from contextlib import closing, suppress
from threading import Event, Thread
from typing import Any
from urllib.parse import urlsplit

from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.core.errors import CopilotError, InputError
from vln_copilot_ros.core.sources import KEY_VARIABLE

_MAX_BYTES = 2**20
_BUSY = (429, 503)
_POLL_S = 0.05
_RETRY_S = 1.0


class RefusedError(CopilotError):
    """The server does not accept the request as it is."""


class Endpoint:
    """`url` may be the server's root, its /v1, or its /v1/chat/completions."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._root = self._url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"${KEY_VARIABLE} has characters that no key has")
        self.address = self._url.netloc

    def call(self, path: str, body: object, deadline: Deadline) -> Any:
        """A busy server is asked again, for as long as the deadline allows."""
        while True:
            status, pause_s, text = self._exchange(path, body, deadline)
            if status not in _BUSY or pause_s >= deadline.left_s():
                break
            again_at = time.monotonic() + pause_s
            while time.monotonic() < again_at and deadline.left_s():
                time.sleep(_POLL_S)
        if status != 200:
            said = "".join(filter(str.isprintable, " ".join(text.split())))[:200]
            hint = f" (is ${KEY_VARIABLE} right?)" * (status in (401, 403))
            kind = RefusedError if status in (400, 422) else CopilotError
            raise kind(f"{self.address} answered HTTP {status}{hint}: {said}")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise CopilotError(f"{self.address} did not answer in JSON") from None

    def _exchange(self, path: str, body: object, deadline: Deadline) -> tuple[int, float, str]:
        deadline.check()
        secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        done = Event()
        try:
            with closing(kind(self.address, timeout=deadline.left_s() + _POLL_S)) as connection:
                connection.connect()
                Thread(target=_cut, args=(connection.sock, deadline, done), daemon=True).start()
                connection.request(method, self._root + path, data, headers)
                with connection.getresponse() as response:
                    content = response.read(_MAX_BYTES + 1)
        except (OSError, ValueError, http.client.HTTPException) as error:
            deadline.check()
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise CopilotError(f"no answer from {self.address}: {reason}") from None
        finally:
            done.set()
        deadline.check()
        if len(content) > _MAX_BYTES:
            raise CopilotError(f"the answer of {self.address} is over the limit of 1 MiB")
        text, asked = content.decode(errors="replace"), response.getheader("Retry-After", "")
        pause_s = max(float(asked), _RETRY_S) if asked.isdecimal() else _RETRY_S
        return response.status, pause_s, self._without_key(text)

    def _without_key(self, text: str) -> str:
        """Servers quote a key that they refuse. A placeholder such as "x" is no secret."""
        for form in (self._key, json.dumps(self._key)[1:-1]) if len(self._key) >= 8 else ():
            text = text.replace(form, "(the key)")
        return text


def _cut(link: socket.socket, deadline: Deadline, done: Event) -> None:
    """A socket's own timeout starts anew with each byte, so a trickle would outlast it."""
    while not done.wait(_POLL_S):
        if not deadline.left_s():
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            return
