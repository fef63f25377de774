"""Where the public files come from, pinned by commit and by hash in sources.json."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

from pydantic import BaseModel

from vln_copilot_ros.core.download import Download, download
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import make_folder, read_json
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.worlds.matterport.folder import DataFolder

SOURCES = Path(__file__).with_name("sources.json")
_CONNECTIONS = 8


class Source(BaseModel):
    """A folder of a repository, with each file's size and hash.

    A name such as `<scan>_*.json` stands for the files of all the scan's viewpoints in sorted
    order, which spares listing REVERIE's 10,567 box files one by one.
    """

    repository: str
    commit: str
    remote: str
    local: str
    files: dict[str, tuple[int, str]]


def fetch(root: Path, mirror: str) -> None:
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"the mirror {mirror!r} is not an http:// or https:// address")
    sources = read_json(SOURCES, list[Source])
    make_folder(root)
    total = sum(size for source in sources for size, _ in source.files.values())
    with progress(None, "fetching", total=total, unit="B", unit_scale=True) as bar:
        for source in sources:  # The graphs come first, since they name the box files.
            for parcel in _downloaded(_parcels(source, root, mirror)):
                bar.update(parcel.size)


def _parcels(source: Source, root: Path, mirror: str) -> Iterator[Download]:
    base = f"{mirror.rstrip('/')}/{source.repository}/{source.commit}/{source.remote}"
    for pattern, (size, digest) in source.files.items():
        names = [pattern]
        if "*" in pattern:
            places = DataFolder(root).building(pattern.partition("_*")[0]).positions
            names = [pattern.replace("*", place) for place in sorted(places)]
        yield Download({f"{base}/{n}": root / source.local / n for n in names}, size, digest)


def _downloaded(parcels: Iterable[Download]) -> Iterator[Download]:
    cancelled = Event()
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        try:
            jobs = {pool.submit(download, parcel, cancelled): parcel for parcel in parcels}
            for job in as_completed(jobs):
                job.result()
                yield jobs[job]
        finally:
            cancelled.set()
