"""The back ends: real local models, and a server that misbehaves in every way."""

import gzip
import logging
import ssl
import subprocess
from contextlib import closing
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image

from fake_server import FakeServer, completion, sensible
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.base import ChatTurn, Deadline, Prompt, vicuna_prompt
from vln_copilot_ros.copilot.models.endpoint import Endpoint
from vln_copilot_ros.core.disk_cache import DiskCache
from vln_copilot_ros.core.errors import CopilotError, MissingDependencyError
from vln_copilot_ros.core.records import Candidate, Situation, Step
from vln_copilot_ros.core.settings import CopilotSettings

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-0123456789"
SITUATION = Situation("find the towel", "a hallway", (Candidate("a bathroom"),), ("a kitchen",))


def copilot_for(source, **settings):
    return load_copilot(CopilotSettings(copilot=source, **{"cache": False} | settings))


def ask(copilot, kind="choice", situation=SITUATION, timeout_s=60):
    return copilot.ask(Step("e", 1), kind, situation, timeout_s)


def jpeg(colour):
    Image.new("RGB", (64, 48), colour).save(content := BytesIO(), "JPEG")
    return content.getvalue()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("flood", "over the limit of 1 MiB"),
        ((200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"}), "did not answer in JSON"),
        ((200, "{}", {"Content-Length": 99}), "no answer from"),
        ((200, "{}", {"Content-Type": "application/json; charset=hex"}), "no answer from"),
        ((429, "", {"Retry-After": 3600}), "HTTP 429"),
        ((500, {"error": {"message": "out of memory"}}), "out of memory"),
        ((307, "", {"Location": "/elsewhere"}), "HTTP 307"),
        ((200, "<html>"), "did not answer in JSON"),
        ((200, {"choices": []}), "is no completion"),
        ((200, {"choices": [{"message": {"content": 7}}]}), "is no completion"),
        (completion("x" * 2**21), "over the limit of 1 MiB"),
        (completion(""), "the reply is empty"),
        (completion(None), "the reply is empty"),
        (completion("I would say that location matters most."), "is none of location"),
        (completion('{"choice": "exit()"}'), "is none of location"),
        (completion("the " * 50), "is no sentence"),
    ],
    ids=range(16),
)
def test_a_bad_answer_is_a_failure_that_names_its_cause(server, answer, cause):
    server.answer = lambda body: answer
    guidance = ask(copilot_for(server.url))
    assert cause in guidance.failure
    assert not guidance.text
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize("answer", ["hang", "trickle", "trickle body"])
def test_the_deadline_ends_an_answer_that_never_would(server, answer):
    server.answer = lambda body: answer
    assert "did not answer within 0.5 s" in ask(copilot_for(server.url), timeout_s=0.5).failure


@pytest.mark.parametrize("answer", ["hang", "trickle", "trickle body", (503, "loading")])
def test_an_abandoned_question_does_not_wait_for_its_deadline(server, answer):
    server.answer = lambda body: answer
    copilot = copilot_for(server.url)
    copilot.abandoned = lambda: bool(server.requests)
    assert ask(copilot, timeout_s=86400).failure
    assert len(server.requests) == 1


def test_https_trusts_the_systems_certificates_and_can_be_abandoned(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http", "https")
    assert "certificate verify failed" in ask(copilot_for(url)).failure

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    server.answer = lambda body: "trickle body"
    copilot = copilot_for(url)
    copilot.abandoned = lambda: bool(server.requests)
    assert "did not answer within" in ask(copilot, timeout_s=86400).failure


@pytest.mark.parametrize("charset", [None, "utf-8", "iso-8859-1", "utf-16"])
def test_an_answer_is_read_in_the_charset_that_it_declares(server, charset):
    headers = {"Content-Type": f"application/json; charset={charset}"} if charset else {}
    server.answer = lambda body: (200, '"caf\u00e9"'.encode(charset or "utf-8"), headers)
    assert Endpoint(server.url).call("/echo", {"text": "\udcff"}, Deadline(60)) == "caf\u00e9"
    assert server.requests[0]["text"] == "\udcff"


def test_neither_a_proxy_nor_a_redirect_gets_the_key(server, monkeypatch):
    monkeypatch.setenv("VLN_COPILOT_API_KEY", KEY)
    with closing(FakeServer()) as other:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        server.answer = lambda body: (307, "", {"Location": other.url})
        assert "HTTP 307" in ask(copilot_for(server.url, served_model="m")).failure
        assert (len(server.requests), other.requests) == (1, [])


@pytest.mark.parametrize(
    "answer", [(401, KEY.encode("utf-16")), (401, "x" * 190 + KEY), (200, "", {f"{KEY} ?": 1})]
)
def test_a_quoted_key_reaches_no_failure_and_no_log(server, monkeypatch, caplog, answer):
    monkeypatch.setenv("VLN_COPILOT_API_KEY", KEY)
    caplog.set_level(logging.INFO)
    server.answer = lambda body: answer
    failure = ask(copilot_for(server.url)).failure
    assert failure
    assert KEY[:8] not in failure + caplog.text


def test_a_dead_server_is_named(server):
    server.close()
    assert f"{server.server_port}: Connection refused" in ask(copilot_for(server.url)).failure


def test_a_busy_server_is_asked_again(server):
    server.answer = lambda body: (503, "loading") if len(server.requests) < 2 else sensible(body)
    assert ask(copilot_for(server.url), "translation").text == "go to the bathroom"


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ('{"sentence": "stay out of the gym"}', "stay out of the gym"),
        ('{"sentence": "None."}', ""),
        ("go to the cellar", "go to the cellar"),
    ],
)
def test_an_intent_is_asked_for_under_a_schema(server, reply, text):
    def answer(body):
        assert body["response_format"]["json_schema"]["schema"]["required"] == ["sentence"]
        return completion(reply)

    server.answer = answer
    guidance = ask(copilot_for(server.url), "intent")
    assert (guidance.text, guidance.failure) == (text, "")


def test_prose_is_no_translation_and_a_long_reply_is_cut(server):
    server.answer = lambda body: completion("As an AI, I have no\x1b legs. " + str([*range(900)]))
    chat = Situation("hello there, would you kindly pop into the kitchen")
    assert "is no command" in ask(copilot_for(server.url), "translation", chat).failure
    assert "is not one of kitchen" in ask(copilot_for(server.url), "translation").failure
    text = ask(copilot_for(server.url), "prioritization").text
    assert text.startswith("As an AI, I have no legs.")
    assert len(text) <= 500


def test_without_probabilities_the_choice_is_constrained_by_a_schema(server):
    def answer(body):
        if body.get("logprobs"):
            return 400, "unknown field"
        schema = body["response_format"]["json_schema"]["schema"]
        return completion(f'{{"choice": "{schema["properties"]["choice"]["enum"][-1]}"}}')

    server.answer, copilot = answer, copilot_for(server.url + "/v1/chat/completions/")
    assert [ask(copilot).kind for _ in range(2)] == ["observations"] * 2
    assert len(server.requests) == 3


def test_one_of_several_models_must_be_named(server):
    server.models = ["big", "small"]
    assert "offers 'big', 'small'; set served_model" in ask(copilot_for(server.url)).failure
    assert ask(copilot_for(server.url, served_model="small")).model == server.requests[0]["model"]


def test_good_replies_are_cached_for_their_model_alone(server, tmp_path, monkeypatch):
    monkeypatch.setattr("vln_copilot_ros.copilot.loading.cache_folder", lambda: tmp_path)
    server.answer = lambda body: completion("")
    assert ask(copilot_for(server.url, cache=True)).failure
    server.answer = sensible
    first, again = (ask(copilot_for(server.url, cache=True)) for _ in range(2))
    assert (first.cached, again.cached, again.text) == (False, True, first.text)
    server.models = ["another"]
    assert not ask(copilot_for(server.url, cache=True)).cached


@pytest.mark.parametrize(
    ("prompt", "key"),
    [
        (
            Prompt((ChatTurn("user", "go"),)),
            "a7d6e9e9446267a6be31eea65bfd9bcd0d69eb055a1c602de79c93470e0edf6e",
        ),
        (
            Prompt(
                (
                    ChatTurn("system", 'ChatTurn(it\'s) "Prompt("\n'),
                    ChatTurn("user", "k\u00fcche \U0001f600", (b"\xff\xd8'",)),
                ),
                ("location", "urgent task"),
                24,
            ),
            "0369f4090263fd1ef8a0e68d5531dfa59b1bb00798b8f04e98339b36a86329f6",
        ),
    ],
)
def test_replies_cached_by_the_first_release_are_found(tmp_path, prompt, key):
    """Release 0.1.0 computed these keys."""
    cache = DiskCache(tmp_path / "replies.sqlite")
    cache.put({key: b"a cached reply"})
    model = SimpleNamespace(identity=lambda deadline: "served caf\u00e9")
    assert LocalCopilot(model, cache).reply(prompt, Deadline(60)) == "a cached reply"


def test_the_key_goes_to_the_server_and_nowhere_else(cli, house, server, tmp_path, monkeypatch):
    monkeypatch.setenv("VLN_COPILOT_API_KEY", KEY + "\r\n")
    server.answer = lambda body: (401, {"error": {"message": f"Wrong key {KEY}"}})
    options = ["--data", house, "--out", tmp_path / "run", "--maps", tmp_path / "run"]
    asking = ["--copilot", server.url, "--guidance", "choice", "--threshold", 0, "--no-cache"]
    assert KEY not in cli("eval", *options, *asking)
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    written = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    assert b"Wrong key (the key)" in written
    assert KEY.encode() not in written


def test_vicunas_format(server):
    roles = ("system", "user", "assistant", "user")
    prompt = Prompt(tuple(map(ChatTurn, roles, "SABC")))
    assert vicuna_prompt(prompt) == "S USER: A ASSISTANT: B</s>USER: C ASSISTANT:"
    choice = {"text": " The", "logprobs": {"top_logprobs": [{" The": -1, "\u2581previous": -2}]}}
    server.answer = lambda body: (200, {"choices": [choice]})
    assert ask(copilot_for(server.url, prompt_format="Vicuna")).kind == "observations"
    assert server.requests[0]["path"] == "/v1/completions"
    assert server.requests[0]["prompt"].endswith("Which help? ASSISTANT:")


def test_images_reach_a_server_as_data_urls(server):
    candidates = Candidate("a door"), Candidate("a bed", jpeg("red"))
    ask(copilot_for(server.url), situation=Situation("go", "a hall", candidates))
    image, text = server.requests[0]["messages"][-1]["content"]
    assert image["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    assert "The pictures show the ways 2." in text["text"]


@pytest.mark.parametrize("prompt_format", ["chat", "vicuna"])
@pytest.mark.slow
def test_a_local_model_chooses_in_one_pass_and_reuses_its_prefix(prompt_format):
    model, lengths = copilot_for(SMALL, prompt_format=prompt_format).model, []
    model._network.float().get_input_embeddings().register_forward_hook(
        lambda module, inputs, output: lengths.append(output.shape[1])
    )
    prompt = prompts.choice_prompt(SITUATION)
    assert model.reply(prompt, Deadline(60)) in prompt.choices
    model.reply(prompts.choice_prompt(Situation("go to bed")), Deadline(60))
    assert len(lengths) == 2
    assert lengths[1] < lengths[0] / 5
    warm = model.reply(prompts.prioritization_prompt(SITUATION), Deadline(60))
    model._prefixes.clear()
    assert model.reply(prompts.prioritization_prompt(SITUATION), Deadline(60)) == warm != ""


def test_a_local_model_keeps_its_deadline_and_refuses_images():
    copilot = copilot_for(SMALL)
    assert "within 0.01 s" in ask(copilot, "all", timeout_s=0.01).failure
    with pytest.raises(CopilotError, match="cannot see pictures"):
        copilot.model.reply(Prompt((ChatTurn("user", "What?", (jpeg("red"),)),)), Deadline(60))


@pytest.mark.slow
def test_a_vision_language_model_sees_the_images():
    model = copilot_for("HuggingFaceTB/SmolVLM-256M-Instruct").model
    for colour in ("red", "blue"):
        turn = ChatTurn("user", "What colour is this? Answer in one word.", (jpeg(colour),))
        assert colour in model.reply(Prompt((turn,), max_tokens=4), Deadline(120)).lower()


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(MissingDependencyError, match="cannot load the model"):
        copilot_for(str(tmp_path))
