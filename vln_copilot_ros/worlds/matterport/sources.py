"""Fetches the benchmarks' public files, which sources.json pins by commit and by hash."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

from pydantic import BaseModel

from vln_copilot_ros.core._archives import unpack_groups
from vln_copilot_ros.core.download import Download, download
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, read_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.worlds.matterport._floor_plans import convert_slice
from vln_copilot_ros.worlds.matterport.folder import DataFolder

SOURCES = Path(__file__).with_name("sources.json")
_CONNECTIONS = 8
_MAX_SINGLE_FILES = 500  # More of one source are taken from its repository's archive.
# What each task needs beside the graphs and the captions.
_NEEDS = {"reverie": ("reverie", "reverie/BBox"), "r2r": ("r2r",), "cvdn-target": ("ndh",)}


class Source(BaseModel):
    """One folder of a public repository.

    Attributes:
        repository: Its owner and name, as "owner/name".
        commit: The commit that is fetched.
        remote: The folder's path in the repository.
        local: Its path in the data folder.
        files: Each file's size in bytes and SHA-256. A name such as `<scan>_*.json` stands for the
            files of all the scan's viewpoints in sorted order, which spares listing REVERIE's
            10,567 box files one by one.
        plans: For each floor plan to be made in the folder above `local`, the name of the slice
            that it is made from, and its floor's height in metres. A slice is fetched only if its
            plan is missing.
    """

    repository: str
    commit: str
    remote: str
    local: str
    files: dict[str, tuple[int, str]]
    plans: dict[str, tuple[str, float]] = {}


def fetch(root: Path, mirror: str, archives: str = "", task: str = "") -> None:
    """Downloads the files that the data folder `root` lacks, and checks the hashes of all.

    Args:
        root: The data folder.
        mirror: The URL of a server that has each file at <repository>/<commit>/<path>.
        archives: That of one with <repository>/tar.gz/<commit>, which spares 10,567 requests.
        task: If given, only what evaluating on it needs is fetched.

    Raises:
        InputError: A file cannot be fetched, or is not the published one.
    """
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"the mirror {mirror!r} is not an http:// or https:// address")
    sources = [_drop_made_plans(source, root) for source in read_json(SOURCES, list[Source])]
    if task:
        sources = [s for s in sources if s.local in ("connectivity", "captions", *_NEEDS[task])]
    make_folder(root)
    total = sum(size for source in sources for size, _ in source.files.values())
    with progress(None, "fetching", total=total, unit="B", unit_scale=True) as bar:
        for source in sources:  # The graphs come first, since they name the box files.
            groups = list(_list_downloads(source, root, mirror))
            missing = sum(not path.exists() for group in groups for path in group.files.values())
            if archives and missing > _MAX_SINGLE_FILES:
                url = f"{archives.rstrip('/')}/{source.repository}/tar.gz/{source.commit}"
                prefix = f"{mirror.rstrip('/')}/{source.repository}/{source.commit}/"
                unpack_groups(url, prefix, groups, root / "archive.part")
            for group in _download_all(groups):
                bar.update(group.size)
            for name, (part, height) in source.plans.items():
                image, frame = (root / source.local / file for file in _slice_files(part))
                convert_slice(image, frame, height, _plan_file(source, root, name))


def _drop_made_plans(source: Source, root: Path) -> Source:
    if not source.plans:
        return source
    plans = {
        name: origin
        for name, origin in source.plans.items()
        if not all(
            _plan_file(source, root, name).with_suffix(s).exists() for s in (".yaml", ".png")
        )
    }
    files = {file: source.files[file] for part, _ in plans.values() for file in _slice_files(part)}
    return source.model_copy(update={"plans": plans, "files": files})


def _plan_file(source: Source, root: Path, name: str) -> Path:
    return (root / source.local).parent / f"{name}.yaml"


def _slice_files(name: str) -> tuple[str, str]:
    return f"maps/{name}.png", f"maps_metadata/{name}.yaml"


def _list_downloads(source: Source, root: Path, mirror: str) -> Iterator[Download]:
    base = f"{mirror.rstrip('/')}/{source.repository}/{source.commit}/{source.remote}"
    for pattern, (size, digest) in source.files.items():
        names = [pattern]
        if "*" in pattern:
            places = DataFolder(root).building(pattern.partition("_*")[0]).positions
            names = [pattern.replace("*", place) for place in sorted(places)]
        yield Download({f"{base}/{n}": root / source.local / n for n in names}, size, digest)


def _download_all(groups: Iterable[Download]) -> Iterator[Download]:
    """Downloads in parallel, and yields each group when it is done. A failure cancels the rest."""
    cancelled = Event()
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        try:
            jobs = {pool.submit(download, group, cancelled): group for group in groups}
            for job in as_completed(jobs):
                job.result()
                yield jobs[job]
        finally:
            cancelled.set()
