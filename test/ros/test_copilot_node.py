import pytest
from vln_copilot_interfaces import msg
from vln_copilot_interfaces.action import Navigate

from support import SCAN, read, wait_for

ASKING = {"policy": "match", "ask_copilot": True, "guidance": "choice", "threshold": 0}


@pytest.fixture
def stand(graph, house, server):
    """Starts the four nodes, and gives the copilot's process."""

    def start(timeout_s):
        copilot = graph.start("copilot", copilot=server.url, cache=False)
        graph.start("topo_map", memory="retained")
        graph.start("policy", **ASKING, copilot_timeout_s=timeout_s)
        graph.start("sim_bridge", data=house, scan=SCAN, viewpoint="kitchen")
        wait_for(lambda: "ready for instructions" in graph.log("sim_bridge"))
        return copilot

    return start


def test_a_hanging_model_holds_up_neither_a_cancel_nor_a_shutdown(graph, stand, server):
    copilot, server.answer = stand(timeout_s=300), lambda body: "hang"
    goal = graph.send("I need to wash")
    wait_for(lambda: server.requests)
    graph.ask(goal.cancel_goal_async)
    assert graph.result(goal).result.error_code == Navigate.Result.CANCELLED
    graph.send("I need to sleep")
    wait_for(lambda: len(server.requests) == 2, 20)
    copilot.terminate()
    assert copilot.wait(10) == 0


def test_the_policy_goes_on_when_the_node_is_killed(graph, stand):
    decisions, copilot = graph.listen(msg.Decision, "decision"), stand(timeout_s=4)
    outcome = graph.result(graph.send("I need to wash")).result.outcome
    assert [answer.kind for answer in outcome.guidance[:2]] == ["translation", "destination"]
    assert outcome.path[-1] == "bathroom"
    assert decisions[0].guidance[0].text == outcome.guidance[1].text
    assert decisions[0].confusion > 0

    copilot.kill()
    result = graph.result(graph.send("go to the kitchen")).result
    assert (result.error_code, result.outcome.path[-1]) == (0, "kitchen")
    assert [answer.failure for answer in result.outcome.guidance] == [
        "nothing came on `guidance` within 4 s"
    ]


def test_routes_with_a_real_model_are_those_of_the_in_process_run(cli, house, tmp_path):
    options = ["--data", house, "--memory", "retained", "--threshold", 0, "--max-questions", 2]
    options += ["--copilot", "HuggingFaceTB/SmolLM2-135M-Instruct", "--no-cache"]
    options += ["--guidance", "choice", "--copilot-timeout-s", 120]
    runs = []
    for transport in ([], ["--ros"]):
        cli("eval", *options, "--out", tmp_path, *transport)
        episodes = read(tmp_path / "guidance.json")["episodes"]
        said = [(g["kind"], g["text"]) for episode in episodes for g in episode["guidance"]]
        runs.append((read(tmp_path / "results.json"), said))
    assert runs[0] == runs[1]
    assert sum(bool(text) for _, text in said) >= 2


def test_a_model_that_cannot_load_ends_the_run(cli, house, tmp_path):
    options = ["--data", house, "--out", tmp_path, "--copilot", tmp_path, "--ros"]
    assert "cannot load the model" in cli("eval", *options, status=2)
