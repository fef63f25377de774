"""Runs several nodes in one process, which loads Python, ROS and each library once."""

import sys
from argparse import ArgumentParser

from vln_copilot_ros.nodes.main import run
from vln_copilot_ros.profiles.layers import STACKED_NODES


def main() -> int:
    parser = ArgumentParser(prog="stack", description=__doc__)
    parser.add_argument("nodes", nargs="+", choices=STACKED_NODES)
    own = sys.argv[1 : [*sys.argv, "--ros-args"].index("--ros-args")]
    return run(*dict.fromkeys(parser.parse_args(own).nodes))


if __name__ == "__main__":
    raise SystemExit(main())
