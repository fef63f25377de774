"""Gives an instruction to a robot whose nodes are running, and follows its progress.

Start a robot first, or a simulated one with `ros2 launch vln_copilot_ros house.launch.py`.
Ctrl-C cancels the task, and the robot halts.

    python examples/command_a_robot.py "go to the kitchen" [--namespace locobot]
"""

import argparse
import signal
import sys

from vln_copilot_ros import RobotClient, VlnError


def command(robot: RobotClient, instruction: str) -> None:
    robot.wait_until_ready()
    robot.send_instruction(instruction)  # `robot.navigate` would also wait for the end.
    shown = None
    while not robot.is_task_complete():
        decision = robot.get_feedback()
        if decision is not shown:
            heading = f"heading for {decision.target}, {decision.distance_left_m:.1f} m away"
            print(f"step {decision.step.number}: {heading}", flush=True)
            shown = decision

    result = robot.get_result()
    if result.error:
        raise result.error
    outcome = result.outcome
    print(f"{outcome.status}: {outcome.reply}")  # It may also answer, ask back or decline.
    if outcome.status == "arrived" and outcome.path:
        print(f"Arrived at {outcome.path[-1]}, with confidence {outcome.confidence:.2f}")
    for seen in outcome.sightings:
        print(f"Seen in {seen.room}, from {seen.place}: {seen.caption}")


parser = argparse.ArgumentParser(description="Give an instruction to a running robot.")
parser.add_argument("instruction")
parser.add_argument("--namespace", default="", help="that of the robot's nodes")
arguments = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)  # So `kill` acts as Ctrl-C does.
try:
    with RobotClient(arguments.namespace) as robot:  # Leaving the block cancels an unfinished task.
        command(robot, arguments.instruction)
except KeyboardInterrupt:
    sys.exit("Cancelled")
except VlnError as error:
    sys.exit(str(error))
