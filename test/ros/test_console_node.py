"""The console as a node, beside the ones that drive."""

import asyncio
import json
import re
from collections import defaultdict
from threading import Thread

import aiohttp
import httpx
import pytest

from support import wait_for

PRINT_TO_LOG = "import sys; sys.stdout = sys.stderr"


def follow_live(address):
    """Gives the latest of each part of the feed, which a thread reads until the console ends."""
    latest = defaultdict(dict)

    async def read():
        async with aiohttp.ClientSession() as session:
            async for message in await session.ws_connect(address.replace("/?", "/live?")):
                latest.update(json.loads(message.data))

    Thread(target=asyncio.run, args=[read()], daemon=True).start()
    return latest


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

        live = follow_live(address)
        robot.run_until(lambda: live["health"].get("battery") == "90%")
        assert command("say", words="find the piano").is_success
        robot.run_until(lambda: robot.base.driving)
        assert wait_for(lambda: live["drive"]["route"]) == [[4, 0, 0]]
        robot.assert_stops(lambda: page.post("/stop"))
        wait_for(lambda: live["talk"][0]["status"] == "stopped")
        assert live["talk"][0]["understood"] == "find the piano"
        assert command("name", place="near", words="the porch").is_success
        wait_for(lambda: any(place["name"] == "the porch" for place in live["map"]["places"]))
        past = page.get("/history").json()[-1]
        assert "find the piano" in page.get("/report", params={"episode": past["id"]}).text
