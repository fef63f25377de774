"""Finds the file of each of a benchmark's splits."""

from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.settings import Task
from vln_copilot_ros.worlds.matterport.folder import DataFolder

_LAYOUTS: dict[Task, tuple[str, str]] = {
    "r2r": ("r2r", "R2R_"),
    "reverie": ("reverie", "REVERIE_"),
    "cvdn-target": ("ndh", ""),
}


def find_split(folder: DataFolder, task: Task, split: str) -> Path:
    """Returns a split's file. The name may be in any case, or in the GSA-VLN paper's short form."""
    splits = list_splits(folder, task)
    for name, path in splits.items():
        if split.lower().strip("/") in (name.lower(), _shorten(name.lower())):
            return path
    if splits:
        raise InputError(f"{task} has no split {split!r}; its splits are {', '.join(splits)}")
    if task == "gsa-r2r":
        raise InputError(
            f"{folder.root / 'gsa-r2r'} holds no splits. Put GSA-R2R's Validation and Test "
            "folders there, or name one file with --episodes"
        )
    raise InputError(
        f"{folder.root} holds no {task} episodes. `vln-copilot data fetch` downloads them, "
        "and --data names another folder"
    )


def list_splits(folder: DataFolder, task: Task) -> dict[str, Path]:
    """Returns the file of each split. A plain file is preferred to its `_enc` twin."""
    if task == "gsa-r2r":
        return _list_gsa_splits(folder.root / "gsa-r2r")
    subfolder, prefix = _LAYOUTS[task]
    splits: dict[str, Path] = {}
    for path in sorted((folder.root / subfolder).glob(f"{prefix}*.json")):
        splits.setdefault(path.stem.removeprefix(prefix).removesuffix("_enc"), path)
    return splits


def _shorten(name: str) -> str:
    """Shortens validation/residential/basic to val-r-basic, as the GSA-VLN paper does."""
    short = {"validation": "val", "residential": "r", "non-residential": "n"}
    return "-".join(short.get(part, part) for part in name.split("/"))


def _list_gsa_splits(root: Path) -> dict[str, Path]:
    """Lists splits under names such as Test/Residential/Basic and Test/Residential/User/child."""
    splits: dict[str, Path] = {}
    for path in sorted(root.glob("*/*/*/*.json")):
        name = path.parent.relative_to(root)
        files = {file.stem.removesuffix("_enc") for file in path.parent.glob("*.json")}
        if name.name.lower() == "user" or len(files) > 1:
            name /= path.stem.removesuffix("_enc")
        splits.setdefault(name.as_posix(), path)
    return splits
