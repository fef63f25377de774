"""What `copilot` may be set to. Launch files use this too, so it needs no library."""

import re
from urllib.parse import urlsplit

from vln_copilot_ros.core.errors import InputError

KEY_VARIABLE = "VLN_COPILOT_API_KEY"


def checked_source(value: object) -> str:
    """Gives "off", a model or a URL. No error repeats the URL, which might hold a password."""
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
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        sound = False
    if not sound or not (source.isascii() and source.isprintable()) or " " in source:
        raise InputError("the copilot's URL must look like http://localhost:8080/v1")
    if url.username is not None or url.query:
        raise InputError(
            f"the copilot's URL may hold no login or query; put a key in ${KEY_VARIABLE}"
        )
