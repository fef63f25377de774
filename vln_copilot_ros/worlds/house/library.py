"""Finds Sweet Home 3D's furniture libraries, and fetches them through APT if need be."""

import logging
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from vln_copilot_ros.core.errors import MissingDependencyError
from vln_copilot_ros.core.files import cache_folder, make_folder
from vln_copilot_ros.core.user_input import user_path

PACKAGE = "sweethome3d-furniture"
_INSTALLED = Path("/usr/share/sweethome3d/furniture")
_COMMAND_TIMEOUT_S = 1800
_log = logging.getLogger(__name__)


def furniture_folder() -> Path:
    """Returns a folder of Sweet Home 3D's furniture libraries (.sh3f files).

    It is $VLN_COPILOT_FURNITURE, or else the system's folder, or else one in the cache, which is
    downloaded the first time (120 MB).

    Raises:
        MissingDependencyError: The download failed.
    """
    if found := _find_furniture():
        return found
    _fetch(cached := cache_folder() / "furniture")
    return cached


def _find_furniture() -> Path | None:
    if given := os.environ.get("VLN_COPILOT_FURNITURE"):
        return user_path(given)
    if any(_INSTALLED.glob("Scopia*.sh3f")):
        return _INSTALLED
    cached = cache_folder() / "furniture"
    return cached if cached.is_dir() else None


def _fetch(folder: Path) -> None:
    """Unpacks the Debian package into `folder`, without root. APT checks its signature and hash."""
    make_folder(folder.parent)
    _log.info("fetching %s (120 MB) into %s", PACKAGE, folder)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        Path(scratch, "lists/partial").mkdir(parents=True)
        own_lists = ["-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        if _run(scratch, "apt-get", "download", PACKAGE):  # The system's lists may be stale.
            _run(scratch, "apt-get", *own_lists, "update")
            _raise_if_failed(_run(scratch, "apt-get", *own_lists, "download", PACKAGE))
        _raise_if_failed(
            _run(scratch, "dpkg", "-x", str(next(Path(scratch).glob("*.deb"))), "unpacked")
        )
        unpacked = Path(scratch, "unpacked", *_INSTALLED.parts[1:])
        shutil.copy(Path(scratch, "unpacked/usr/share/doc", PACKAGE, "copyright"), unpacked)
        if not folder.is_dir():  # Another process may have been quicker.
            unpacked.replace(folder)


def _run(folder: str, *command: str) -> str:
    """Runs a command in `folder`. Returns why it failed, or "" if it succeeded."""
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_COMMAND_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or "it failed").splitlines()[-1] if done.returncode else ""


def _raise_if_failed(failure: str) -> None:
    if failure:
        raise MissingDependencyError(
            f"cannot fetch the house's furniture: {failure}. On Debian or Ubuntu, install "
            f"{PACKAGE}. Elsewhere, set VLN_COPILOT_FURNITURE to a folder with Sweet Home 3D's "
            "free libraries: BlendSwap-CC-0, BlendSwap-CC-BY, KatorLegaz and Scopia (.sh3f)"
        )
