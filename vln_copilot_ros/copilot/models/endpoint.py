"""Exchanges JSON with a language model's HTTP server, which may be slow, busy or broken.

Each call has a deadline, and each response a limit of 1 MiB. No redirect is followed and no proxy
is used, so the API key goes only to the URL that the user gave.
"""

import json
import os
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread
from typing import Any
from urllib.parse import urlsplit

import httpx

from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.core.errors import CopilotError, InputError
from vln_copilot_ros.core.sources import KEY_VARIABLE

_MAX_BYTES = 2**20
_BUSY_STATUSES = (429, 503)
_POLL_S = 0.05  # How often a wait checks the deadline, which comes early if it is abandoned.
_MIN_RETRY_PAUSE_S = 1.0
_MIN_SECRET_CHARS = 8  # A shorter key, such as "x", is a placeholder that any text may contain.


class RefusedError(CopilotError):
    """The server rejected the content of the HTTP request, with status 400 or 422."""


class Endpoint:
    """An OpenAI-compatible server, called with the key in $VLN_COPILOT_API_KEY if that is set.

    Args:
        url: The server's root, its /v1, or its /v1/chat/completions.

    Attributes:
        address: The server's host and port, for messages.
    """

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        root = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.address = parts.netloc
        self._base_url = f"{parts.scheme}://{parts.netloc}{root}"
        self._tls = ssl.create_default_context()  # The system's certificates, not httpx's own.
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"${KEY_VARIABLE} has characters that no key has")

    def call(self, path: str, body: object, deadline: Deadline) -> Any:
        """Sends one HTTP request, and returns the JSON of the response.

        A busy server (429 or 503) is asked again, for as long as the deadline allows.

        Args:
            path: The part of the URL after /v1, such as "/models".
            body: What to POST as JSON, or None for a GET.
            deadline: For all attempts together.

        Raises:
            RefusedError: The status is 400 or 422.
            CopilotError: Anything else went wrong. The message never holds the key.
        """
        while True:
            status, pause_s, text = self._exchange(path, body, deadline)
            if status not in _BUSY_STATUSES or pause_s >= deadline.left_s():
                break
            retry_at = time.monotonic() + pause_s
            while time.monotonic() < retry_at and deadline.left_s():
                time.sleep(_POLL_S)
        if status != 200:
            printable = "".join(filter(str.isprintable, " ".join(text.split())))
            excerpt = self._redact_key(printable)[:200]  # Dropping characters may have joined it.
            hint = f" (is ${KEY_VARIABLE} right?)" if status in (401, 403) else ""
            error_type = RefusedError if status in (400, 422) else CopilotError
            raise error_type(f"{self.address} answered HTTP {status}{hint}: {excerpt}")
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise CopilotError(f"{self.address} did not answer in JSON") from None

    def _exchange(self, path: str, body: object, deadline: Deadline) -> tuple[int, float, str]:
        """Makes one attempt. Returns the status, the seconds to wait before another, and text."""
        deadline.check()
        try:
            # A bare transport has none of a client's redirects, proxies, cookies and log lines.
            with _hang_up_at(deadline) as trace, httpx.HTTPTransport(verify=self._tls) as transport:
                request = self._build_request(path, body)
                timeout = httpx.Timeout(deadline.left_s() + _POLL_S)
                request.extensions = {"timeout": timeout.as_dict(), "trace": trace}
                with closing(transport.handle_request(request)) as response:
                    text = _read_text(response)
        except Exception as error:  # httpx and the codecs that a server may name share no base.
            deadline.check()
            raise CopilotError(f"no answer from {self.address}: {_explain(error)}") from None
        deadline.check()
        if text is None:
            raise CopilotError(f"the answer of {self.address} is over the limit of 1 MiB")
        retry_after = response.headers.get("Retry-After", "")
        pause_s = max(float(retry_after) if retry_after.isdecimal() else 0, _MIN_RETRY_PAUSE_S)
        return response.status_code, pause_s, self._redact_key(text)

    def _build_request(self, path: str, body: object) -> httpx.Request:
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        url = self._base_url + path
        if body is None:
            return httpx.Request("GET", url, headers=headers)
        # Not `json=`, which fails on the lone surrogates that a command line may put in a text.
        return httpx.Request("POST", url, headers=headers, content=json.dumps(body))

    def _redact_key(self, text: str) -> str:
        """Removes the key from a response, since servers quote a key that they refuse."""
        if len(self._key) >= _MIN_SECRET_CHARS:
            for spelling in (self._key, json.dumps(self._key)[1:-1]):
                text = text.replace(spelling, "(the key)")
        return text


def _read_text(response: httpx.Response) -> str | None:
    """Reads the body, or returns None if it is over the limit.

    Nothing is decompressed, since a small compressed body could fill the memory.
    """
    content = bytearray()
    for block in response.iter_raw():
        content += block
        if len(content) > _MAX_BYTES:
            return None
    headers = {"Content-Type": response.headers.get("Content-Type", "")}
    return httpx.Response(response.status_code, headers=headers, content=bytes(content)).text


def _explain(error: Exception) -> str:
    """Repeats only the system's messages. Others may quote the server, and so the key."""
    message = str(error) if isinstance(error, httpx.NetworkError) else ""
    return re.sub(r"^\[Errno -?\d+\] ", "", message) or type(error).__name__


@contextmanager
def _hang_up_at(deadline: Deadline) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Yields a callback for httpx's `trace` extension that ends the connection at the deadline.

    httpx's timeouts start anew with each read, so a server that trickles bytes would outlast them.
    """
    done = Event()

    def watch(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            while not done.wait(_POLL_S):
                if not deadline.left_s():
                    return connection.shutdown(socket.SHUT_RDWR)

    def trace(event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A duplicate, since TLS takes the descriptor away from the original.
            connection = details["return_value"].get_extra_info("socket").dup()
            Thread(target=watch, args=(connection,), daemon=True).start()

    try:
        yield trace
    finally:
        done.set()
