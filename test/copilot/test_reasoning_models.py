"""Servers whose models think before they answer, or that refuse the usual fields."""

import pytest

from fake_server import completion
from vln_copilot_ros.copilot.loading import load_copilot
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.records import Situation, Step
from vln_copilot_ros.core.settings import CopilotSettings
from vln_copilot_ros.profiles.parameters import CopilotParameters, check_parameters

THOUGHT = "Perhaps the garage, or the gym."


def thinks_aloud(body):
    return completion(f"<think>\n{THOUGHT}\n</think>\n\nThe kitchen")


def thinks_in_an_opened_block(body):
    return completion(f"{THOUGHT}</think>The kitchen")


def thinks_at_length(body):
    has_room = body["max_tokens"] > 500
    message = {"content": "The kitchen" if has_room else None, "reasoning_content": THOUGHT}
    return 200, {
        "choices": [{"message": message, "finish_reason": "stop" if has_room else "length"}]
    }


def refuses_the_usual(body):
    if "max_tokens" in body:
        return 400, {
            "error": {"message": "'max_tokens' is not supported: use max_completion_tokens"}
        }
    if refused := body.keys() & {"temperature", "logprobs"}:
        return 400, {"error": {"message": f"'{min(refused)}' is not supported"}}
    return completion("The kitchen")


def ask(copilot):
    return copilot.ask(Step("e", 0), "translation", Situation("I am parched"), 60)


@pytest.mark.parametrize(
    "answer", [thinks_aloud, thinks_in_an_opened_block, thinks_at_length, refuses_the_usual]
)
def test_the_answer_is_found_and_the_servers_ways_are_remembered(server, answer):
    server.answer = answer
    copilot = load_copilot(CopilotSettings(copilot=server.url, cache=False))
    assert ask(copilot).text == "go to the kitchen"
    server.requests.clear()
    assert ask(copilot).text == "go to the kitchen"
    assert len(server.requests) == 1


def test_the_user_adds_and_removes_fields_and_names_the_model(server):
    fields = '{"chat_template_kwargs": {"enable_thinking": false}, "temperature": null}'
    own = {"copilot": server.url, "cache": False, "served_model": "b", "request_fields": fields}
    ask(load_copilot(CopilotSettings(**own)))
    request = server.requests[0]
    assert (request["model"], request["chat_template_kwargs"]) == ("b", {"enable_thinking": False})
    assert "temperature" not in request
    with pytest.raises(InputError, match="JSON object"):
        check_parameters(own | {"request_fields": "[1]"}, CopilotParameters)
