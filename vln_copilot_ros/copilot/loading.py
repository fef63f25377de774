"""From the settings to a copilot. Only a local model imports PyTorch."""

from vln_copilot_ros.copilot.advisor import Advisor
from vln_copilot_ros.copilot.models.server import ServerModel
from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import cache_folder
from vln_copilot_ros.core.settings import CopilotSettings


def load_advisor(settings: CopilotSettings) -> Advisor:
    if settings.copilot == "off":
        raise InputError("this needs a copilot: give default, a model or a server's URL")
    cache = DiskCache(cache_folder() / "replies-v1.sqlite") if settings.cache else None
    if "://" in settings.copilot:
        return Advisor(ServerModel(settings), cache)
    for module in ("torch", "transformers", "PIL"):
        require(module, "a local language model", "copilot")
    from vln_copilot_ros.copilot.models.local import LocalModel

    return Advisor(LocalModel(settings), cache)
