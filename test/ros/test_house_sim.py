"""The `house_sim` node alone."""

import math

import pytest
from interbotix_xs_msgs.msg import JointGroupCommand
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from support import wait_for
from vln_copilot_ros.worlds.house.turtlebot import CAMERA


@pytest.mark.slow
def test_a_locobots_camera_follows_the_commands_to_its_head(graph):
    heard = graph.listen(TFMessage, "/tf")
    head = graph.node.create_publisher(JointGroupCommand, "commands/joint_group", 10)
    graph.start("house_sim", fresh=True, robot="locobot", layout="varied", people=1, doors=1)

    def downward_rad():
        (link,) = (link for link in heard[-1].transforms if link.child_frame_id == CAMERA)
        turn = link.transform.rotation
        return (
            -Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_euler("xyz")[0] - math.pi / 2
        )

    def tilt_down():
        head.publish(JointGroupCommand(name="camera", cmd=[0.0, 0.5]))
        return downward_rad() == pytest.approx(0.5, abs=0.01)

    wait_for(lambda: heard, 120)
    assert downward_rad() == pytest.approx(0, abs=0.01)
    wait_for(tilt_down)
