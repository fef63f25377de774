"""The `sim_bridge` node: stands in for the robot on Matterport3D, and scores the episodes."""

from contextlib import suppress
from threading import Event

from vln_copilot_interfaces import msg

from vln_copilot_ros.benchmarks.datasets.observation_spec import choose_observation_spec
from vln_copilot_ros.benchmarks.evaluation import Evaluation
from vln_copilot_ros.benchmarks.scores.scoring import summary
from vln_copilot_ros.core.errors import CancelledError, InputError, VlnError, WorldError
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.messages.decode import read_decision, read_step
from vln_copilot_ros.nodes.clients.remote_agent import RemoteAgent
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions import messages
from vln_copilot_ros.profiles.parameters import SimBridgeParameters
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

_ANY_EPISODE = ""
_POSE_S = 0.2


class SimBridgeNode(BaseNode):
    """Answers each `look`, `decision` and `move` from a Matterport3D building, as a robot would.

    It runs an evaluation or, given the parameter `scan`, waits there for anyone's instructions.
    """

    def __init__(self, stopping: Event) -> None:
        super().__init__("sim_bridge", stopping)
        self._settings = self.read_settings(SimBridgeParameters)
        self._staged: tuple[MatterportWorld, str] | None = None
        self._arrival = msg.Place()
        self._moved = msg.MoveResult()
        self._agent = RemoteAgent(self, self._settings, self._stage)
        self._observations = self.create_publisher(msg.Observation, "observation", DEPTH)
        self._failures = self.create_publisher(msg.Place, "look_failure", DEPTH)
        self._arrivals = self.create_publisher(msg.Place, "arrival", DEPTH)
        self._moves = self.create_publisher(msg.MoveResult, "move_result", DEPTH)
        self._poses = self.create_publisher(msg.RobotPose, "robot_pose", 1)
        self._folder = DataFolder(self._settings.data)
        self._photographer = None
        if self._settings.images:
            require_extra("vision", "showing images")
            from vln_copilot_ros.nodes.simulation.photographer import Photographer

            self._photographer = Photographer(self, self._settings.images)
        self.create_subscription(msg.Look, "look", self._on_look, DEPTH)
        self.create_subscription(msg.Decision, "decision", self._on_decision, DEPTH)
        self.create_subscription(msg.Move, "move", self._on_move, DEPTH)
        self.every(_POSE_S, self._publish_pose)

    def work(self) -> None:
        with suppress(CancelledError):
            if self._settings.scan:
                self._serve_scan(self._settings.scan)
            else:
                self._evaluate()

    def close(self) -> None:
        self._agent.close()

    def _evaluate(self) -> None:
        if self._settings.viewpoint:
            raise InputError("the parameter viewpoint needs a scan")
        evaluation = Evaluation(self._settings)
        self._connect()
        print(summary(evaluation.run(self._agent), evaluation.out), flush=True)

    def _serve_scan(self, scan: str) -> None:
        """Serve anyone's instructions in one scan, each from where the previous one ended."""
        folder = self._folder
        places = folder.building(scan).positions
        start = self._settings.viewpoint or next(iter(places), "")
        if start not in places:
            raise InputError(f"{start!r} is not a viewpoint of {scan}")
        self._connect()
        spec = choose_observation_spec(self._settings, self._agent.policy, folder, [scan])
        self._agent.enter(scan)
        self._stage(
            MatterportWorld(load_observations(folder, scan, spec), start, 0, scan), _ANY_EPISODE
        )
        self.get_logger().info(f"standing at {start} in {scan}, ready for instructions")
        super().work()

    def _connect(self) -> None:
        self._agent.connect()
        if self._photographer:
            self._agent.await_nodes({"captioner"})

    def _stage(self, world: MatterportWorld, episode: str) -> None:
        """Make `world` the one that answers this episode's looks and decisions."""
        self._staged = world, episode

    def _world_for(self, step: msg.Step) -> MatterportWorld | None:
        staged = self._staged
        return staged[0] if staged and staged[1] in (step.episode, _ANY_EPISODE) else None

    def _on_look(self, look: msg.Look) -> None:
        if not (world := self._world_for(look.step)):
            return
        seen = world.observation()
        if look.again:  # A failure with no fault says that this world takes no close views.
            self._failures.publish(msg.Place(header=self.header(), step=look.step))
        elif self._photographer and not seen.taken_at:
            self._photographer.show(self._folder.building(world.scan), world, look.step)
        else:
            self._observations.publish(messages.write_observation(seen, look.step, self.header()))

    def _on_decision(self, decision: msg.Decision) -> None:
        world = self._world_for(decision.step)
        if world is None:
            return
        if decision.step != self._arrival.step:  # A repeat is answered, but not walked again.
            self._arrival = msg.Place(header=self.header(), step=decision.step)
            try:
                world.follow(read_decision(decision))
            except WorldError as error:
                self._arrival.fault = messages.write_fault(error)
            self._arrival.place = self.facts["place"] = world.trajectory[-1].place
            self._publish_pose()
        self._arrivals.publish(self._arrival)

    def _on_move(self, move: msg.Move) -> None:
        world = self._world_for(move.step)
        if world is None:
            return
        if move.step != self._moved.step:
            self._moved = msg.MoveResult(header=self.header(), step=move.step)
            try:
                world.move(read_step(move.step), move.forward_m, move.turn_rad)
            except VlnError as error:
                self._moved.fault = messages.write_fault(error)
            self._moved.pose = messages.write_pose(world.pose(), self.header())
            self._publish_pose()
        self._moves.publish(self._moved)

    def _publish_pose(self) -> None:
        """Only for anyone's instructions. An evaluation's goals say where each episode starts."""
        if (staged := self._staged) and staged[1] == _ANY_EPISODE:
            self._poses.publish(*messages.write_pose(staged[0].pose(), self.header()))
