"""What a world must do for an agent, and the three things that it may do besides."""

from typing import Protocol, runtime_checkable

from vln_copilot_ros.core.records import Decision, Observation, RobotPose, Step


class World(Protocol):
    """Where an agent looks and moves: a robot, a simulator or a recording.

    Positions are in metres and angles in radians, all in one fixed frame with z up and yaw
    counter-clockwise from +x (REP 103). A place keeps its id for good, and its position until
    the map moves it.
    """

    def look(self, step: Step) -> Observation:
        """Observe from where the agent stands.

        Args:
            step: The episode and the step that ask. Most worlds can ignore it.

        Returns:
            The place, its captioned views, and the places that can be reached directly from it.

        Raises:
            WorldError: Nothing can be observed. The episode ends.
        """

    def follow(self, decision: Decision) -> None:
        """Move through the places of `decision.route`, which may be empty, and return on arrival.

        Raises:
            BlockedError: An obstacle bars the way. If it names the edge, the agent goes around.
            WorldError: The move failed otherwise. The episode ends.
        """


@runtime_checkable
class MobileWorld(World, Protocol):
    """A world in which the agent can also tell where it is, turn around and drive straight."""

    def pose(self) -> RobotPose | None:
        """Where the agent is now, without moving or waiting. None if that is unknown."""

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        """Turn on the spot, then drive straight, and return when that is done.

        Args:
            step: The episode, and the number of this move within it, counted apart from looks.
            forward_m: Metres to drive. Negative is backwards.
            turn_rad: Radians to turn first. Positive is to the left.

        Raises:
            BlockedError: An obstacle bars the way.
            WorldError: The move failed otherwise.
        """


@runtime_checkable
class InspectingWorld(World, Protocol):
    """A world in which the agent can take a close view of an object that it has driven to."""

    def look_again(self, step: Step, place: str) -> Observation | None:
        """Take one picture straight ahead, without turning or moving.

        Args:
            step: The episode and the step that ask. It is counted with the looks.
            place: The mapped place to which the picture is added. The agent may be metres from it.

        Returns:
            The place's stored observation, with the new view last. None if this world cannot look
            again now, as in a recording that did not. The step is then unused: give it to the next
            look.

        Raises:
            WorldError: Nothing can be observed.
        """


@runtime_checkable
class WatchingWorld(World, Protocol):
    """A world in which the agent can glance ahead while it moves, and then change its mind."""

    def watch(self, decision: Decision, step: Step) -> Observation | None:
        """Follow a decision, or go on following it, until it ends or there is something new to see.

        After a glance the agent is still on its way. It calls this again, or replaces the move with
        a decision that it makes at the glance's step.

        Args:
            decision: The route.
            step: The glance's, if there is one. It is counted with the looks.

        Returns:
            The stored observation of a mapped place nearby, with the new view last. None on
            arrival. The step is then unused.

        Raises:
            WorldError: As `follow` does.
        """
