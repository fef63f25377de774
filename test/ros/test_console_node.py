"""The console as a node, beside the ones that drive."""

import asyncio
import json
import re

import aiohttp
import httpx
import pytest

from support import wait_for

PRINT_TO_LOG = "import sys; sys.stdout = sys.stderr"


def read_live(address, part, is_wanted):
    async def read():
        async with aiohttp.ClientSession() as session:
            async for message in await session.ws_connect(address.replace("/?", "/live?")):
                value = (
                    json.loads(message.data).get(part) if isinstance(message.data, str) else None
                )
                if value and is_wanted(value):
                    return value

    return asyncio.run(asyncio.wait_for(read(), 120))


@pytest.mark.safety
def test_it_commands_stops_and_shows_the_robot(graph, start_robot):
    robot = start_robot(memory="retained", policy={"battery_topic": "sensors/battery_state"})
    graph.start("console", PRINT_TO_LOG, console_port=0)
    address = wait_for(lambda: re.search(r"http://\S+", graph.log("console")))[0]
    origin, _, token = address.partition("/?token=")
    with httpx.Client(
        base_url=origin, params={"token": token}, trust_env=False, timeout=60
    ) as page:

        def command(do, **fields):
            return page.post("/command", json={"id": do, "do": do, **fields})

        robot.advance(12)
        assert read_live(address, "health", lambda health: health["battery"])["battery"] == "90%"
        assert command("say", words="find the piano").is_success
        robot.run_until(lambda: robot.base.driving)
        assert read_live(address, "drive", lambda drive: drive["route"])["route"] == [[4, 0, 0]]
        robot.assert_stops(lambda: page.post("/stop"))
        first = read_live(address, "talk", lambda talk: talk[-1]["status"])[0]
        assert (first["understood"], first["status"]) == ("find the piano", "stopped")
        assert command("name", place="near", words="the porch").is_success
        places = read_live(address, "map", lambda atlas: any(p["name"] for p in atlas["places"]))
        assert {p["id"]: p["name"] for p in places["places"]} == {"near": "the porch", "far": ""}
        past = page.get("/history").json()[-1]
        assert "find the piano" in page.get("/report", params={"episode": past["id"]}).text
