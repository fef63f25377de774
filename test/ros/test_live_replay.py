"""Recording over ROS, and playing a bag into live nodes."""

from doored_flat import record_turning_aside

from bags import CONVERSATION, MIN_CONFIDENCE, REQUESTS, record
from player import play
from support import blip_options, blip_settings, read, write_photos
from vln_copilot_ros.profiles.layers import replay_parameters, with_copilot


def test_a_played_bag_gives_the_same_decisions_and_no_velocity(graph, house, tmp_path):
    record(tmp_path / "yesterday", house, maps=tmp_path)
    requests = ["qwerty zebra", "go to the bathroom", *REQUESTS, *CONVERSATION]
    bag = record(tmp_path / "today", house, requests, tmp_path, barred={"hall2", "hall3"})
    graph.namespace, parameters = replay_parameters(graph.namespace, "", "", "")
    parameters["policy"] |= {"policy": "match", "min_confidence": MIN_CONFIDENCE}
    parameters["bag_bridge"]["out"] = tmp_path
    nodes = {name: graph.start(name, **values) for name, values in with_copilot(parameters).items()}
    play(graph.node, bag)
    types = {kind for _, kinds in graph.node.get_topic_names_and_types() for kind in kinds}
    assert "vln_copilot_interfaces/msg/Look" in types
    assert not [kind for kind in types if "Twist" in kind or "NavigateToPose" in kind]
    assert nodes["bag_bridge"].wait(120) == 0
    report = read(tmp_path / "metrics.json")
    assert report["episodes"] == len(requests)
    assert (report["identical"], report["largest_logit_gap"]) == (100, 0)


def test_a_played_bag_abandons_a_move_where_the_robot_did(graph, tmp_path):
    bag = record_turning_aside(tmp_path)
    graph.namespace, parameters = replay_parameters(graph.namespace, "", "", "")
    parameters["policy"] |= {"policy": "match", "min_confidence": 0.1, "max_steps": 40}
    parameters["bag_bridge"]["out"] = tmp_path
    nodes = {name: graph.start(name, **values) for name, values in with_copilot(parameters).items()}
    play(graph.node, bag)
    assert nodes["bag_bridge"].wait(120) == 0
    assert read(tmp_path / "metrics.json")["identical"] == 100


def test_pictures_pass_through_the_captioner_node_and_into_a_bag(cli, graph, tiny_blip, tmp_path):
    photos, data, bag = write_photos(tmp_path / "flat"), tmp_path / "data", tmp_path / "bag"
    cli("world", photos, "--out", data, *blip_options(tiny_blip))
    (data / "captions/flat.json").unlink()
    (episodes := tmp_path / "a.csv").write_text("instruction,start,goals" + "\nexplore,den,den" * 2)
    recorder = graph.start("recorder", bag=bag, sensors=False)
    graph.start("captioner", **blip_settings(tiny_blip))
    graph.start("policy", policy="match", look_timeout_s=120)
    graph.start("topo_map")
    run = {"data": data, "episodes": episodes, "images": photos, "views": 12, "out": tmp_path}
    assert graph.start("sim_bridge", await_recorder=True, **run).wait(240) == 0
    assert read(tmp_path / "metrics.json")["produced_by"]["input"] == "images"
    recorder.terminate()
    assert recorder.wait(20) == 0
    assert f" 3  {graph.namespace}/panorama " in cli("replay", bag, "--inspect")
    again = [*blip_options(tiny_blip), "--out", tmp_path / "again"]
    assert "identical: 6 of 6 decisions" in cli("replay", bag, *again)
