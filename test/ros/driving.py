"""The nodes that drive, on a fake base and a simulated clock, with no camera."""

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header
from vln_copilot_interfaces import msg

from fake_base import TURTLEBOT2
from lockstep import Lockstep
from support import observation
from vln_copilot_ros.nodes.conversions import messages

# Silence is noticed at the 7th tick. The last message before it may be read a tick late.
SILENCE_TICKS = 8


def listen_to_watchdog(graph):
    """Gives a function that says whether the watchdog has heard `motion`."""
    reports, name = graph.listen(DiagnosticArray, "/diagnostics"), f"{graph.namespace}/watchdog"
    return lambda: any(
        status.name == name and fact.value == "heard"
        for report in reports
        for status in report.status
        for fact in status.values
    )


def start_robot(graph, make=TURTLEBOT2, fresh=False, memory="fresh", policy=(), **motion):
    """Starts the nodes that drive. The test answers each look, with a waypoint 4 m ahead.

    With `fresh`, `motion` gets a new interpreter. `policy` has more parameters of that node.
    """
    robot = Lockstep(graph, make)
    observations = graph.node.create_publisher(msg.Observation, "observation", 1)
    arrivals = graph.listen(msg.Place, "arrival")
    watchdog_is_ready = listen_to_watchdog(graph)

    def answer(look):
        seen = observation("near", (robot.base.pose.x, 0, 0), {"far": (4, 0, 0)})
        if arrivals and arrivals[-1].place == "far":
            seen = observation("far", (4, 0, 0), caption="a piano")
        header = Header(frame_id="odom")
        observations.publish(messages.write_observation(seen, look.step, header))

    graph.node.create_subscription(msg.Look, "look", answer, 1)
    robot.start("topo_map", building="home", memory=memory)
    robot.start("policy", policy="match", min_confidence=0.5, **dict(policy))
    robot.start("motion", fresh=fresh, **motion)
    robot.start("watchdog")
    robot.run_until(watchdog_is_ready)
    return robot


def set_off(robot):
    goal = robot.send("find the piano")
    robot.run_until(lambda: robot.base.driving)
    return goal
