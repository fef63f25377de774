"""`data fetch` against a server on loopback."""

import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from support import ROOMS, SCAN, read, write
from vln_copilot_ros.core import download
from vln_copilot_ros.core.files import sha256
from vln_copilot_ros.worlds.floors.nav2_map import read_nav2_map
from vln_copilot_ros.worlds.matterport import sources

CAPTIONS = f"captions/{SCAN}.json"


class Handler(BaseHTTPRequestHandler):
    """Serves /owner/repo/commit/<path>. `faults` lists what goes wrong with a path, in turn."""

    def do_GET(self):
        name = urlsplit(self.path).path.split("/", 4)[4]
        byte_range = self.headers.get("Range")
        self.server.requests.append((name, byte_range))
        self.server.proxied = self.path.startswith("http://")
        faults = self.server.faults.get(name)
        fault = faults.pop(0) if faults else None
        if fault == "moved":
            self.send_response(302)
            self.send_header("Location", f"/o/r/moved/{name}")
            return self.end_headers()
        body = (self.server.root / name).read_bytes()
        start = int(byte_range[6:-1]) if byte_range and fault != "no ranges" else 0
        if isinstance(fault, int) or start >= len(body):
            return self.send_error(fault or 416)
        body = {"corrupt": body[::-1], "endless": body * 50}.get(fault, body)[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body[:1000] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(house, tmp_path, monkeypatch):
    def source(folder, name, paths):
        files = {name: [sum(path.stat().st_size for path in paths), sha256(paths)]}
        return {
            "repository": "o/r",
            "commit": "c",
            "remote": folder,
            "local": folder,
            "files": files,
        }

    graph = f"{SCAN}_connectivity.json"
    listing = [
        source("connectivity", graph, [house / "connectivity" / graph]),
        source("reverie/BBox", f"{SCAN}_*.json", sorted((house / "reverie/BBox").iterdir())),
        source("captions", f"{SCAN}.json", [house / CAPTIONS]),
    ]
    monkeypatch.setattr(sources, "SOURCES", write(tmp_path / "sources.json", listing))
    monkeypatch.setattr(download, "_PAUSES_S", (0, 0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.requests, server.faults = house, [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(cli, server, tmp_path):
    def run(accept=("--accept-terms",), status=0):
        mirror = f"http://127.0.0.1:{server.server_port}"
        return cli(
            "data", "fetch", "--data", tmp_path / "got", "--mirror", mirror, *accept, status=status
        )

    return run


def test_nothing_is_fetched_before_the_terms_are_accepted(fetch, server):
    assert "MP_TOS.pdf" in fetch(accept=(), status=2)
    assert server.requests == []


@pytest.mark.parametrize("is_whole", [True, False])
def test_small_files_come_in_one_archive_and_are_checked(
    fetch, server, house, tmp_path, monkeypatch, is_whole
):
    monkeypatch.setattr(sources, "_MAX_SINGLE_FILES", 3)
    boxes = sorted((house / "reverie/BBox").iterdir())
    with tarfile.open(house / "c", "w:gz") as archive:
        archive.add(boxes[0], "r-c/../escaped.json")
        for path in boxes:
            archive.add(path if is_whole else boxes[0], f"r-c/reverie/BBox/{path.name}")
    fetch(("--accept-terms", "--archives", f"http://127.0.0.1:{server.server_port}"))
    assert len(server.requests) == 3 + (0 if is_whole else len(boxes))
    for path in boxes:
        assert (tmp_path / "got/reverie/BBox" / path.name).read_bytes() == path.read_bytes()
    assert not [*tmp_path.rglob("escaped.json"), *tmp_path.rglob("*.part")]


def test_a_task_fetches_only_what_it_needs(fetch, server):
    assert "complete for r2r" in fetch(("--accept-terms", "--task", "R2R"))
    assert {name.partition("/")[0] for name, _ in server.requests} == {"connectivity", "captions"}


def test_each_file_is_fetched_once(fetch, server, house, tmp_path):
    fetch()
    fetch()
    assert len(server.requests) == 2 + len(ROOMS)
    for name, _ in server.requests:
        assert (tmp_path / "got" / name).read_bytes() == (house / name).read_bytes()


@pytest.mark.parametrize("then", [None, "no ranges", "moved", 503])
def test_a_broken_transfer_resumes_in_the_next_run(fetch, server, house, tmp_path, then):
    server.faults[CAPTIONS] = ["cut", 404, then]
    assert "HTTP 404" in fetch(status=2)
    assert not (tmp_path / "got" / CAPTIONS).exists()
    fetch()
    assert server.requests[-1] == (CAPTIONS, "bytes=1000-")
    assert (tmp_path / "got" / CAPTIONS).read_bytes() == (house / CAPTIONS).read_bytes()


@pytest.mark.parametrize("fault", ["corrupt", "endless"])
def test_a_wrong_file_is_discarded(fetch, server, tmp_path, fault):
    server.faults[f"reverie/BBox/{SCAN}_hall1.json"] = [fault]
    assert "wrong hash" in fetch(status=2)
    assert list((tmp_path / "got/reverie/BBox").iterdir()) == []
    fetch()


def test_a_part_that_is_whole_only_gets_its_name(fetch, house, tmp_path):
    file = tmp_path / "got" / CAPTIONS
    file.parent.mkdir(parents=True)
    file.with_suffix(".json.part").write_bytes((house / CAPTIONS).read_bytes())
    fetch()
    assert list(file.parent.iterdir()) == [file]


def test_the_environments_proxy_is_used(fetch, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{server.server_port}")
    fetch()
    assert server.proxied


def test_a_proxy_of_an_unknown_kind_is_named(fetch, server, monkeypatch):
    monkeypatch.setenv("all_proxy", f"gopher://127.0.0.1:{server.server_port}")
    assert "$all_proxy" in fetch(status=2)


def test_a_mirror_that_is_no_url_is_named(cli, tmp_path):
    options = ["--data", tmp_path, "--mirror", "http://127.0.0.1:port", "--accept-terms"]
    assert "cannot download http://127.0.0.1:port" in cli("data", "fetch", *options, status=2)


def test_a_users_own_file_is_not_overwritten(fetch, tmp_path):
    mine = write(tmp_path / "got" / CAPTIONS, "my captions")
    assert "move it away" in fetch(status=2)
    assert read(mine) == "my captions"


def test_a_floor_plan_is_made_from_its_slice_in_the_graphs_frame(fetch, server, house, tmp_path):
    image, frame = house / "maps/h1.png", house / "maps_metadata/h1.yaml"
    write(frame, {"origin": {"x": 10, "y": 20}, "scale": 0.1})
    pixels = np.full((30, 40, 4), 255, np.uint8)
    pixels[15, 12, :3] = 100  # At x = 0.2 and y = 0.5.
    image.parent.mkdir()
    Image.fromarray(pixels).save(image)
    files = {f"{p.parent.name}/{p.name}": [p.stat().st_size, sha256([p])] for p in (image, frame)}
    source = {"repository": "o/r", "commit": "c", "remote": ".", "local": "floors/slices"}
    write(sources.SOURCES, [source | {"files": files, "plans": {f"{SCAN}_0": ["h1", 0.0]}}])
    fetch()
    plan = read_nav2_map(tmp_path / f"got/floors/{SCAN}_0.yaml")
    walls = plan.origin.apply((np.argwhere(~plan.free)[:, ::-1] + 0.5) * plan.resolution_m)
    assert walls.tolist() == [pytest.approx([0.2, 0.5])]
    shutil.rmtree(tmp_path / "got/floors/slices")
    fetch()
    assert len(server.requests) == 2


def test_the_pinned_hashes_are_the_published_files(mp3d):
    """Every file is there already, so the mirror is never asked."""
    sources.fetch(mp3d, "http://127.0.0.1:9")
    listed = {source["local"] for source in read(sources.SOURCES) if "plans" not in source}
    assert listed == {str(path.parent.relative_to(mp3d)) for path in mp3d.rglob("*.json")}
    plans = {name for source in read(sources.SOURCES) for name in source.get("plans", ())}
    assert plans == {path.stem for path in mp3d.glob("floors/*.yaml")}
