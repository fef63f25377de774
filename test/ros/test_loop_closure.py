"""A jump of the `map` frame, through the real nodes."""

import numpy as np
import pytest
from tf2_msgs.msg import TFMessage
from vln_copilot_interfaces import msg, srv

from lockstep import Lockstep
from support import blip_settings
from vln_copilot_ros.core.errors import FrameMovedError
from vln_copilot_ros.nodes.conversions.sensor_messages import write_transform
from vln_copilot_ros.profiles.layers import robot_parameters
from vln_copilot_ros.robot.transforms import Pose

JUMP = Pose(0.8, -0.5, 0.15)


@pytest.mark.slow
def test_a_jump_halts_the_move_moves_the_places_and_the_walk_goes_on(graph, tiny_blip):
    def run_until(condition, frame):
        def localise():
            link = write_transform(frame.as_transform("map", "odom", robot.now))
            localiser.publish(TFMessage(transforms=[link]))

        robot.run_until(lambda: localise() or condition())

    def call(kind, service, **fields):
        client = graph.node.create_client(kind, service)
        assert client.wait_for_service(60)
        return graph.ask(client.call_async, kind.Request(**fields))

    decisions = graph.listen(msg.Decision, "decision")
    arrivals = graph.listen(msg.Place, "arrival")
    localiser = graph.node.create_publisher(TFMessage, "tf", 100)
    _, parameters = robot_parameters("turtlebot2", "", graph.namespace, "")
    parameters["captioner"] |= blip_settings(tiny_blip)
    parameters["policy"] |= {"policy": "match"}
    robot = Lockstep(graph)
    for node in ("panorama", "captioner", "motion", "policy", "topo_map"):
        robot.start(node, **parameters[node])
    robot.run_until(lambda: localiser.get_subscription_count() == 2)
    run_until(graph.has_heard_policy, Pose(0, 0, 0))
    robot.send("explore")
    run_until(lambda: np.hypot(*robot.base.pose.xy) > 0.2, Pose(0, 0, 0))
    before = call(srv.ListPlaces, "map/places")
    run_until(lambda: decisions[-1].step.number > 1, JUMP)

    assert arrivals[0].fault.message == str(FrameMovedError())
    after = call(srv.ListPlaces, "map/places")
    assert [place.id for place in after.places] == [place.id for place in before.places]
    for old, new in zip(before.places, after.places, strict=True):
        moved = JUMP.apply(np.array([old.position.x, old.position.y]))
        assert (new.position.x, new.position.y) == pytest.approx(moved, abs=0.1)
    positions = {place.id: place.position for place in after.places}
    assert decisions[-1].positions[-1] == positions[decisions[-1].route[-1]]
    assert "none moved" in call(srv.MovePlaces, "map/move", map_id=before.map_id).error
    assert "a turn for each" in call(srv.MovePlaces, "map/move", places=["a"]).error
