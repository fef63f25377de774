"""Prepares the buildings to write instructions for.

Each one's graph and captions are put in the output folder, which `eval --data` can then read.
"""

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

_IMAGE_PX = 384


@dataclass(frozen=True)
class Site:
    """A building. `picture(place, view)` returns the JPEG of one of 36 views, if it has images."""

    scan: str
    picture: Callable[[str, int], bytes] | None


def site_of_scan(folder: DataFolder, scan: str, images: Path | None, out: Path) -> Site:
    """Copy a Matterport3D scan into `out`. `images` is its panoramas' folder, if any."""
    building = folder.building(scan)
    for name in (f"connectivity/{scan}_connectivity.json", f"captions/{scan}.json"):
        source = folder.file(name)
        copy = out / name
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
    def read_views(place: str) -> Sequence[bytes]:
        shots = album.shots(place, building.poses[place])
        return [jpeg(shrink(shot.pixels, _IMAGE_PX)) for shot in shots]

    return Site(scan, lambda place, view: read_views(place)[view])


def site_of_map(file: Path, out: Path) -> Site:
    """Write a robot's mapped places into `out` as a scan.

    Each of a scan's 36 views is filled with the nearest one that the robot took.
    """
    with closing(MapStore(file, read_only=True)) as store:
        seen = {}
        edges = set()
        for _, observation in store.current_observations(embeddings=False):
            seen[observation.place] = observation
            edges |= {(observation.place, waypoint.place) for waypoint in observation.waypoints}
        scan = re.sub(r"\W", "_", f"{file.stem}_{store.id[:6]}")
    if not any(view.caption for own in seen.values() for view in own.views):
        raise InputError(f"{file} holds no captions to write from")
    views = {place: _resample_views(own) for place, own in seen.items()}
    poses = {place: camera_pose(own.position) for place, own in seen.items()}
    make_folder(out / "connectivity")
    write_connectivity(poses, edges, out / f"connectivity/{scan}_connectivity.json")
    captions = {place: [view.caption for view in own] for place, own in views.items()}
    write_captions(captions, out / f"captions/{scan}.json")
    has_thumbnails = all(view.thumbnail for own in views.values() for view in own)
    return Site(
        scan, (lambda place, view: views[place][view].thumbnail) if has_thumbnails else None
    )


def _resample_views(seen: Observation) -> list[View]:
    return [
        min(seen.views, key=lambda view: math.hypot(wrap(view.yaw - yaw), view.elevation - rise))
        for yaw, rise in VIEW_DIRECTIONS
    ]
