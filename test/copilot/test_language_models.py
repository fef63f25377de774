"""The back ends: real local models, and a server that misbehaves in every way."""

import time
from io import BytesIO

import pytest
from PIL import Image

from fake_server import completion, sensible
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.copilot.models.base import ChatTurn, Deadline, Prompt, vicuna_prompt
from vln_copilot_ros.core.errors import CopilotError, MissingDependencyError
from vln_copilot_ros.core.records import Candidate, Situation, Step
from vln_copilot_ros.core.settings import CopilotSettings

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sk-0123456789"
SITUATION = Situation("find the towel", "a hallway", (Candidate("a bathroom"),), ("a kitchen",))


def advisor(source, **settings):
    return load_copilot(CopilotSettings(copilot=source, **{"cache": False} | settings))


def ask(copilot, kind="choice", situation=SITUATION, timeout_s=60):
    return copilot.ask(Step("e", 1), kind, situation, timeout_s)


def jpeg(colour):
    Image.new("RGB", (64, 48), colour).save(content := BytesIO(), "JPEG")
    return content.getvalue()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("hang", "did not answer within 1.5 s"),
        ("trickle", "did not answer within 1.5 s"),
        ((429, {"error": {"message": "slow down"}}), "HTTP 429"),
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
    ids=range(15),
)
def test_a_bad_answer_costs_at_most_one_deadline(server, answer, cause):
    server.answer, began = lambda body: answer, time.monotonic()
    guidance = ask(advisor(server.url), timeout_s=1.5)
    assert cause in guidance.failure
    assert not guidance.text
    assert time.monotonic() - began < 4
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}


def test_a_dead_server_is_named(server):
    server.close()
    assert f"{server.server_port}: Connection refused" in ask(advisor(server.url)).failure


def test_a_busy_server_is_asked_again(server):
    server.answer = lambda body: (503, "loading") if len(server.requests) < 2 else sensible(body)
    assert ask(advisor(server.url), "translation").text == "go to the bathroom"


def test_prose_is_no_translation_and_a_long_reply_is_cut(server):
    server.answer = lambda body: completion("As an AI, I have no\x1b legs. " + str([*range(900)]))
    assert "is no command" in ask(advisor(server.url), "translation").failure
    text = ask(advisor(server.url), "prioritization").text
    assert text.startswith("As an AI, I have no legs.")
    assert len(text) <= 500


def test_without_chances_the_choice_is_constrained_by_a_schema(server):
    def answer(body):
        if body.get("logprobs"):
            return 400, "unknown field"
        schema = body["response_format"]["json_schema"]["schema"]
        return completion(f'{{"choice": "{schema["properties"]["choice"]["enum"][-1]}"}}')

    server.answer, copilot = answer, advisor(server.url + "/v1/chat/completions/")
    assert [ask(copilot).kind for _ in range(2)] == ["observations"] * 2
    assert len(server.requests) == 3


def test_one_of_several_models_must_be_named(server):
    server.models = ["big", "small"]
    assert "offers 'big', 'small'; set served_model" in ask(advisor(server.url)).failure
    assert ask(advisor(server.url, served_model="small")).model == server.requests[0]["model"]


def test_good_replies_are_cached_for_their_model_alone(server, tmp_path, monkeypatch):
    monkeypatch.setattr("vln_copilot_ros.copilot.loading.cache_folder", lambda: tmp_path)
    server.answer = lambda body: completion("")
    assert ask(advisor(server.url, cache=True)).failure
    server.answer = sensible
    first, again = (ask(advisor(server.url, cache=True)) for _ in range(2))
    assert (first.cached, again.cached, again.text) == (False, True, first.text)
    server.models = ["another"]
    assert not ask(advisor(server.url, cache=True)).cached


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
    question = Prompt(tuple(map(ChatTurn, roles, "SABC")))
    assert vicuna_prompt(question) == "S USER: A ASSISTANT: B</s>USER: C ASSISTANT:"
    choice = {"text": " The", "logprobs": {"top_logprobs": [{" The": -1, "\u2581previous": -2}]}}
    server.answer = lambda body: (200, {"choices": [choice]})
    assert ask(advisor(server.url, prompt_format="Vicuna")).kind == "observations"
    assert server.requests[0]["path"] == "/v1/completions"
    assert server.requests[0]["prompt"].endswith("Which help? ASSISTANT:")


def test_pictures_reach_a_server_as_data_urls(server):
    ways = Candidate("a door"), Candidate("a bed", jpeg("red"))
    ask(advisor(server.url), situation=Situation("go", "a hall", ways))
    picture, text = server.requests[0]["messages"][-1]["content"]
    assert picture["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    assert "The pictures show the ways 2." in text["text"]


@pytest.mark.parametrize("prompt_format", ["chat", "vicuna"])
@pytest.mark.slow
def test_a_local_model_chooses_in_one_pass_and_reuses_its_prefix(prompt_format):
    model, lengths = advisor(SMALL, prompt_format=prompt_format).model, []
    model._network.float().get_input_embeddings().register_forward_hook(
        lambda module, inputs, output: lengths.append(output.shape[1])
    )
    question = prompts.choice_prompt(SITUATION)
    assert model.reply(question, Deadline(60)) in question.choices
    model.reply(prompts.choice_prompt(Situation("go to bed")), Deadline(60))
    assert len(lengths) == 2
    assert lengths[1] < lengths[0] / 5
    warm = model.reply(prompts.prioritization_prompt(SITUATION), Deadline(60))
    model._prefixes.clear()
    assert model.reply(prompts.prioritization_prompt(SITUATION), Deadline(60)) == warm != ""


def test_a_local_model_keeps_its_deadline_and_refuses_pictures():
    copilot = advisor(SMALL)
    assert "within 0.01 s" in ask(copilot, "all", timeout_s=0.01).failure
    with pytest.raises(CopilotError, match="cannot see pictures"):
        copilot.model.reply(Prompt((ChatTurn("user", "What?", (jpeg("red"),)),)), Deadline(60))


@pytest.mark.slow
def test_a_vision_language_model_sees_the_pictures():
    model = advisor("HuggingFaceTB/SmolVLM-256M-Instruct").model
    for colour in ("red", "blue"):
        turn = ChatTurn("user", "What colour is this? Answer in one word.", (jpeg(colour),))
        assert colour in model.reply(Prompt((turn,), max_tokens=4), Deadline(120)).lower()


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(MissingDependencyError, match="cannot load the model"):
        advisor(str(tmp_path))
