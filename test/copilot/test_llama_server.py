"""The copilot against llama.cpp's own server, with the real SmolLM2-135M."""

import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from support import ROOT, need_program, wait_for
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot._rooms import room_prompt
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.core.records import Candidate, Situation, Step
from vln_copilot_ros.core.settings import CopilotSettings

pytestmark = pytest.mark.slow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SITUATION = Situation("find the soap", "a hallway", (Candidate("a bathroom"),), ("a kitchen",))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program = need_program("llama-server", ROOT / ".venv-llama/bin/llama-server", "llama-server")
    from gguf_writer import write_gguf

    model = write_gguf(SMALL, tmp_path_factory.mktemp("llama") / "small.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --alias small -c 4096 -np 1 -t 1".split()
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        assert process.poll() is None, "llama-server has ended"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    with subprocess.Popen([program, "-m", model, *options]) as process:
        try:
            wait_for(is_ready, 300)
            yield url
        finally:
            process.kill()


def copilot_for(source, **settings):
    return load_copilot(CopilotSettings(copilot=source, cache=False, **settings))


def test_the_served_model_ranks_rooms_as_the_same_model_does_here(url):
    prompt, served = room_prompt("look for the shower gel"), copilot_for(url).model
    assert served.identity(Deadline(60)) == "served small"
    there = served.probabilities(prompt, Deadline(300))
    here = copilot_for(SMALL).model.probabilities(prompt, Deadline(300))
    assert len(there) > 3
    assert there == pytest.approx({room: here[room] for room in there}, abs=0.1)


def test_it_chooses_by_log_probabilities_and_under_a_schema(url):
    prompt = prompts.choice_prompt(SITUATION)
    for fields in ("", '{"logprobs": false, "top_logprobs": null}'):
        model = copilot_for(url, request_fields=fields).model
        assert model.reply(prompt, Deadline(300)) in prompt.choices
        assert model._gives_logprobs == (not fields)


def test_it_writes_guidance(url):
    guidance = copilot_for(url).ask(Step("e", 1), "destination", SITUATION, 300)
    assert (guidance.failure, guidance.model) == ("", "small")
    assert guidance.text.startswith("The destination is ")
