"""Finds the files that come with the package, outside its Python code."""

from pathlib import Path

from vln_copilot_ros.core.errors import InputError


def shared_path(name: str) -> Path:
    """Returns a file such as config/robot.yaml, in a checkout or where pip or colcon put it."""
    here = Path(__file__).resolve()
    shares = (parent / "share" / "vln_copilot_ros" for parent in here.parents)
    for folder in (here.parents[2], *shares):
        if (folder / "package.xml").is_file() and (folder / name).exists():
            return folder / name
    raise InputError(f"the package's {name} is not installed")
