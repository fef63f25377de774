"""Loads a copilot. Only a local model imports PyTorch."""

from vln_copilot_ros.copilot._builtin import BUILTIN, BuiltinCopilot
from vln_copilot_ros.copilot.client import Copilot
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.server import ServerModel
from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import cache_folder, validate
from vln_copilot_ros.core.settings import CopilotSettings


def copilot_from(copilot: str | CopilotSettings | Copilot | None) -> Copilot | None:
    """Load a copilot that is given by name or by settings. "off" gives None."""
    if isinstance(copilot, str):
        copilot = validate({"copilot": copilot}, CopilotSettings, "")
    if isinstance(copilot, CopilotSettings):
        return None if copilot.copilot == "off" else load_copilot(copilot)
    return copilot


def load_copilot(settings: CopilotSettings) -> LocalCopilot:
    """Load the local model, or prepare to call the server, that the settings name."""
    if settings.copilot == "off":
        raise InputError("this needs a copilot: give default, a model or a server's URL")
    if settings.copilot.lower() == BUILTIN:
        return BuiltinCopilot()
    cache = DiskCache(cache_folder() / "replies-v1.sqlite") if settings.cache else None
    if "://" in settings.copilot:
        return LocalCopilot(ServerModel(settings), cache)
    for module in ("torch", "transformers", "PIL"):
        require(module, "a local language model", "copilot")
    from vln_copilot_ros.copilot.models.local import LocalModel

    return LocalCopilot(LocalModel(settings), cache)
