"""The buildings to write for. Each is put in the output, which `eval --data` can then read."""

import math
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.files import make_folder, replacing, sha256
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import Observation, View
from vln_copilot_ros.memory.store import MapStore
from vln_copilot_ros.worlds.graph_files import camera_pose, write_captions, write_connectivity
from vln_copilot_ros.worlds.matterport.building import VIEW_DIRECTIONS
from vln_copilot_ros.worlds.matterport.folder import DataFolder

_PICTURE_PX = 384


@dataclass(frozen=True)
class Site:
    """`picture` gives the JPEG of a place's view, which is one of 36."""

    scan: str
    picture: Callable[[str, int], bytes] | None


def site_of_scan(folder: DataFolder, scan: str, images: Path | None, out: Path) -> Site:
    building = folder.building(scan)
    for name in (f"connectivity/{scan}_connectivity.json", f"captions/{scan}.json"):
        source, copy = folder.file(name), out / name
        if copy.exists() and sha256([copy]) != sha256([source]):
            raise InputError(f"{copy} is of another building; choose another --out")
        if not copy.exists():
            make_folder(copy.parent)
            with replacing(copy) as draft:
                shutil.copyfile(source, draft)
    if images is None:
        return Site(scan, None)
    require_extra("vision", "showing images")
    from vln_copilot_ros.perception.images import jpeg, shrink
    from vln_copilot_ros.worlds.photos.album import Album

    album = Album(images, scan)
    for place in building.positions:
        album.files(place)

    @lru_cache(64)
    def pictures(place: str) -> Sequence[bytes]:
        shots = album.shots(place, building.poses[place])
        return [jpeg(shrink(shot.pixels, _PICTURE_PX)) for shot in shots]

    return Site(scan, lambda place, view: pictures(place)[view])


def site_of_map(file: Path, out: Path) -> Site:
    """The places that were stood on. Each of the 36 views is the nearest that the robot took."""
    with closing(MapStore(file, read_only=True)) as store:
        seen, edges = {}, set()
        for observation in store.observations():
            seen[observation.place] = observation
            edges |= {(observation.place, way.place) for way in observation.waypoints}
        scan = re.sub(r"\W", "_", f"{file.stem}_{store.id[:6]}")
    if not any(view.caption for own in seen.values() for view in own.views):
        raise InputError(f"{file} holds no captions to write from")
    views = {place: _as_36(own) for place, own in seen.items()}
    poses = {place: camera_pose(own.position) for place, own in seen.items()}
    make_folder(out / "connectivity")
    write_connectivity(poses, edges, out / f"connectivity/{scan}_connectivity.json")
    captions = {place: [view.caption for view in own] for place, own in views.items()}
    write_captions(captions, out / f"captions/{scan}.json")
    pictured = all(view.thumbnail for own in views.values() for view in own)
    return Site(scan, (lambda place, view: views[place][view].thumbnail) if pictured else None)


def _as_36(seen: Observation) -> list[View]:
    return [
        min(seen.views, key=lambda view: math.hypot(wrap(view.yaw - yaw), view.elevation - rise))
        for yaw, rise in VIEW_DIRECTIONS
    ]
