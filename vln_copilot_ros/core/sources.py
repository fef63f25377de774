"""Checks the `copilot` setting. Launch files use this too, so it needs no library."""

import re
from urllib.parse import urlsplit

from vln_copilot_ros.core.errors import InputError

KEY_VARIABLE = "VLN_COPILOT_API_KEY"


def checked_source(value: object) -> str:
    """Returns the `copilot` setting as "off", "default", a model's name or a URL.

    Raises:
        InputError: A URL is malformed, or holds a login or a query. The message never repeats the
            URL, which might hold a password.
    """
    source = str(value).strip()
    if source.lower() in ("off", "false", "none", ""):  # YAML reads a bare off as false.
        return "off"
    if source.lower() in ("on", "true", "default"):
        return "default"
    if "://" in source or re.search(r":\d+(/|$)", source):
        _check_url(source)
    return source


def _check_url(source: str) -> None:
    try:
        url = urlsplit(source)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not (source.isascii() and source.isprintable()) or " " in source:
        raise InputError("the copilot's URL must look like http://localhost:8080/v1")
    if url.username is not None or url.query:
        raise InputError(
            f"the copilot's URL may hold no login or query; put a key in ${KEY_VARIABLE}"
        )
