"""What the console refuses, and that no client can hold the robot up."""

import asyncio
import socket
from urllib.parse import urlsplit

import aiohttp
import httpx
import numpy as np
import pytest

from served_flat import serve_flat
from support import wait_for
from vln_copilot_ros._console import access
from vln_copilot_ros._console.feed import MAX_PAGES
from vln_copilot_ros._console.server import Console
from vln_copilot_ros._console.voice import RATE_HZ, Transcriber
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.profiles.parameters import ConsoleParameters

PATHS = ("/", "/live", "/pictures", "/search", "/history", "/report", "/stop", "/command", "/voice")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_flat("match", tmp_path_factory.mktemp("console") / "map") as served:
        yield served


@pytest.fixture
def client(served, monkeypatch):
    monkeypatch.setattr(access, "_REQUESTS_PER_S", 1e9)
    origin, _, token = served.console.address.partition("/?token=")
    with httpx.Client(base_url=origin, params={"token": token}, trust_env=False, timeout=60) as own:
        yield own


def test_it_listens_on_loopback_and_every_path_needs_the_token(served, client):
    assert served.console.address.startswith("http://127.0.0.1:")
    assert client.get("/").status_code == 200
    for token in ("", "wrong", "\u00e9"):
        for method in ("GET", "POST"):
            codes = {client.request(method, p, params={"token": token}).status_code for p in PATHS}
            assert codes == {401}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert {client.post(path, headers=headers).status_code for path in PATHS} == {403}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"do": "dance"}, "do: Input should be"),
        ({"do": "say", "words": "x" * 5000}, "at most 4000 characters"),
        ({"do": "say", "words": " "}, "empty"),
        ({"do": "home", "place": "attic"}, "no longer has that place"),
        ({"do": "name", "place": "kitchen", "words": "x" * 300}, "100"),
    ],
)
def test_a_bad_command_is_explained(client, command, cause):
    response = client.post("/command", json={"id": cause, **command})
    assert response.status_code == 400
    assert cause in response.text


def test_sizes_have_limits(client):
    assert client.post("/command", content=b" " * 2**21).status_code == 413
    assert "200 characters" in client.get("/search", params={"words": "x" * 201}).text
    assert "voice is off" in client.post("/voice", content=b"\0" * 32000).text


def test_a_repeated_command_is_done_once(served, client):
    for _ in range(3):
        client.post("/command", json={"id": "once", "do": "say", "words": "where are you?"})
    assert [each["instruction"] for each in served.board.talk()].count("where are you?") == 1


def test_a_flood_is_refused_but_never_a_stop(client, monkeypatch):
    client.get("/")
    monkeypatch.setattr(access, "_REQUESTS_PER_S", 0)
    assert [client.get("/").status_code for _ in range(access._BURST + 1)][-1] == 429
    assert client.post("/stop").status_code == 200


def test_only_so_many_pages_are_served(served, client):
    async def open_too_many():
        async with aiohttp.ClientSession() as session:
            address = served.console.address.replace("/?", "/live?")
            return [await session.ws_connect(address) for _ in range(MAX_PAGES + 1)]

    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        asyncio.run(open_too_many())


def test_a_page_that_reads_nothing_delays_neither_the_robot_nor_a_stop(served, client):
    address = urlsplit(served.console.address)
    request = (
        f"GET /live?{address.query} HTTP/1.1\r\nHost: {address.netloc}\r\nUpgrade: websocket\r\n"
        "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    wait_for(lambda: not served.console._feed._pages)
    with socket.create_connection((address.hostname, address.port), 60) as deaf:
        deaf.sendall(request.encode())
        assert deaf.recv(12) == b"HTTP/1.1 101"
        served.board.show(lambda: np.random.default_rng(0).integers(0, 255, (480, 640, 3), "u1"))
        served.flat.is_held = True
        client.post("/command", json={"id": "go", "do": "say", "words": "go to the kitchen"})
        wait_for(lambda: served.flat.is_driving)
        client.post("/stop")
        wait_for(lambda: not served.board.is_busy)
    assert [each["status"] for each in served.board.talk()[-2:]] == ["stopped", "stopped"]


def test_a_port_in_use_is_explained(served):
    settings = ConsoleParameters(console_port=urlsplit(served.console.address).port)
    with pytest.raises(InputError, match="Set console_port"):
        Console(served.robot, served.board, settings)


@pytest.mark.slow
def test_noise_silence_and_a_click_are_no_instruction():
    voice = Transcriber("default")
    for samples, cause in (
        (np.random.default_rng(0).normal(0, 700, 2 * RATE_HZ), "I heard nothing"),
        (np.zeros(RATE_HZ), "I heard nothing"),
        (np.ones(100), "hold the button"),
    ):
        with pytest.raises(InputError, match=cause):
            voice.transcribe(samples.astype("<i2").tobytes())
