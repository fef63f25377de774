"""Resumable downloads, which give a file its final name only once its hash is right.

The pooch library is not used, since it cannot resume, limit a size or check one hash over several
files, and it overwrites a user's file whose hash differs.
"""

import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import httpx

from vln_copilot_ros.core.errors import CancelledError, InputError
from vln_copilot_ros.core.files import sha256

_MAX_SILENCE_S = 30
_FILE_DEADLINE_S = 900  # For one attempt at one file.
_PAUSES_S = (0, 0.5, 2, 8, 30)  # Before each attempt.
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Download:
    """A group of files that are fetched and checked together.

    Attributes:
        files: The local path for each URL.
        size: The bytes of all the files together.
        sha256: The hexadecimal digest of their contents, joined in the order of `files`.
    """

    files: Mapping[str, Path]
    size: int
    sha256: str


def download(parcel: Download, cancelled: Event) -> None:
    """Fetches those of a group's files that are missing, and checks the group's hash.

    A file that exists is never overwritten. An unfinished one is kept as `<name>.part`, and the
    next call resumes it. Redirects are followed, and the environment's proxies are used.

    Args:
        parcel: The group of files.
        cancelled: Another thread may set it to stop the download.

    Raises:
        InputError: A file cannot be fetched, or the hash is wrong.
        CancelledError: `cancelled` was set.
    """
    parts = {
        url: path.with_name(path.name + ".part")
        for url, path in parcel.files.items()
        if not path.exists()
    }
    if parts:
        with _open_client() as client:
            for url, part in parts.items():
                part.parent.mkdir(parents=True, exist_ok=True)
                _fetch_with_retries(client, url, part, parcel.size, cancelled)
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


def _open_client() -> httpx.Client:
    try:
        return httpx.Client(
            headers={"Accept-Encoding": "identity"},  # A range must count the file's own bytes.
            verify=ssl.create_default_context(),  # The system's certificates, not httpx's own.
            timeout=_MAX_SILENCE_S,
            follow_redirects=True,
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise InputError(
            "cannot use the proxy settings: $http_proxy, $https_proxy and $all_proxy take an "
            "http://, https:// or socks5:// URL, and $no_proxy takes host names and addresses"
        ) from error


def _fetch_with_retries(
    client: httpx.Client, url: str, part: Path, max_bytes: int, cancelled: Event
) -> None:
    for pause_s in _PAUSES_S:
        if cancelled.wait(pause_s):
            raise CancelledError("the download was cancelled")
        try:
            return _fetch(client, url, part, max_bytes, cancelled)
        except httpx.HTTPStatusError as error:
            reason = f"HTTP {error.response.status_code} {error.response.reason_phrase}"
            if error.response.status_code not in _TRANSIENT_STATUSES:
                break
        except (httpx.InvalidURL, httpx.TooManyRedirects, UnicodeError) as error:
            reason = str(error)
            break
        except (httpx.HTTPError, OSError) as error:
            reason = str(error) or type(error).__name__
    raise InputError(
        f"cannot download {url}: {reason.rstrip('.')}. The same command goes on from here"
    )


def _fetch(client: httpx.Client, url: str, part: Path, max_bytes: int, cancelled: Event) -> None:
    """Makes one attempt to complete `part`, and stops reading once that is over `max_bytes`."""
    offset = part.stat().st_size if part.exists() else 0
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    deadline = time.monotonic() + _FILE_DEADLINE_S
    with client.stream("GET", url, headers=headers) as response:
        if offset and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # The part is whole already, or else the hash will show that it is wrong.
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with part.open("ab" if resumed else "wb") as file:
            for block in response.iter_raw():
                file.write(block)
                if file.tell() > max_bytes:
                    return
                if cancelled.is_set() or time.monotonic() > deadline:
                    raise TimeoutError("the transfer took too long")
