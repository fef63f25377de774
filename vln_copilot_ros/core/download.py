"""Downloads that resume, and that give a file its name only once its hash is right."""

import http.client
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from urllib.error import HTTPError

from vln_copilot_ros.core.errors import CancelledError, InputError
from vln_copilot_ros.core.files import sha256

_SILENCE_S = 30
_FILE_DEADLINE_S = 900
_PAUSES_S = (0, 0.5, 2, 8, 30)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Download:
    """Files by their URLs, with the size and the SHA-256 of all of them end to end."""

    files: Mapping[str, Path]
    size: int
    sha256: str


def download(parcel: Download, cancelled: Event) -> None:
    """Fetch the parcel's missing files. One that is there already is never overwritten."""
    parts = {url: _part(path) for url, path in parcel.files.items() if not path.exists()}
    for url, part in parts.items():
        part.parent.mkdir(parents=True, exist_ok=True)
        _fetch_with_retries(url, part, parcel.size, cancelled)
    if sha256(parts.get(url, path) for url, path in parcel.files.items()) != parcel.sha256:
        for part in parts.values():
            part.unlink()
        first, *others = parcel.files.values()
        name = f"{first}, or one of the {len(others)} files checked with it," if others else first
        if len(parts) < len(parcel.files):
            raise InputError(f"{name} is not the published file; move it away to fetch it again")
        raise InputError(f"{name} arrived with the wrong hash, and was discarded; try again")
    for url, part in parts.items():
        part.replace(parcel.files[url])


def _part(path: Path) -> Path:
    return path.with_name(path.name + ".part")


def _fetch_with_retries(url: str, part: Path, max_bytes: int, cancelled: Event) -> None:
    for pause_s in _PAUSES_S:
        if cancelled.wait(pause_s):
            raise CancelledError("the download was cancelled")
        try:
            return _fetch(url, part, max_bytes, cancelled)
        except HTTPError as error:
            error.close()
            if error.code == 416:  # The part is whole already, or the hash will say otherwise.
                return None
            reason = f"HTTP {error.code} {error.reason}"
            if error.code not in _PASSING_STATUSES:
                break
        except (OSError, http.client.HTTPException) as error:
            reason = str(getattr(error, "reason", error))
    raise InputError(f"cannot download {url}: {reason}. The same command goes on from here")


def _fetch(url: str, part: Path, max_bytes: int, cancelled: Event) -> None:
    have = part.stat().st_size if part.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    deadline = time.monotonic() + _FILE_DEADLINE_S
    with (
        urllib.request.urlopen(request, timeout=_SILENCE_S) as response,
        part.open("ab" if response.status == 206 else "wb") as file,
    ):
        while file.tell() <= max_bytes and (block := response.read1(2**16)):
            file.write(block)
            if cancelled.is_set() or time.monotonic() > deadline:
                raise TimeoutError("the transfer took too long")
        if response.length and file.tell() <= max_bytes:
            raise ConnectionError("the connection broke off")
