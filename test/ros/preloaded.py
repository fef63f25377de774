"""What the process from which nodes are forked imports and loads, once."""

import gc
import re
import sys
from importlib import import_module

import pytest  # noqa: F401  Each fork imports the main script again.
from rclpy.type_support import check_for_type_support

from vln_copilot_ros.language.parser import load_parser
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder

NODES = "captioner copilot motion panorama policy recorder sim_bridge topo_map watchdog"

for name in NODES.split():
    import_module(f"vln_copilot_ros.nodes.{name}")
for name in ("tf2_msgs.msg", "kobuki_ros_interfaces.msg", "nav2_msgs.action"):
    import_module(name)
import_module("vln_copilot_ros.perception.captioners.blip")
for name, module in list(sys.modules.items()):
    if re.fullmatch(r"\w+_(msgs|srvs|interfaces)\.(msg|srv|action)", name):
        for kind in (kind for kind in vars(module).values() if isinstance(kind, type)):
            check_for_type_support(kind)
load_parser()
SentenceEncoder()
gc.freeze()  # Or each fork's first collection would copy every page.
