"""The stream of events in which an agent tells its listeners what it does.

An episode gives `EpisodeStarted`; then, at each step, `Observed`, perhaps `Guided`, `Decided` and
`Arrived`; and at last `EpisodeEnded`. `LookFailed` takes the place of `Observed`, and `MoveFailed`
that of `Arrived`. A robot's glances on the way are further steps, with `Observed` alone. If one
shows the goal, `TurnedAside` takes the place of `Arrived`, and the glance's step has a decision.
Each event prints as one line. Later releases may add kinds of event, so a listener should ignore
those that it does not know.
"""

from collections.abc import Callable
from dataclasses import dataclass

from vln_copilot_ros.core.errors import VlnError
from vln_copilot_ros.core.records import (
    Decision,
    Guidance,
    MapSnapshot,
    Observation,
    Outcome,
    RobotPose,
    Step,
)
from vln_copilot_ros.language.intents import Intent


@dataclass(frozen=True)
class EpisodeStarted:
    """The agent has read an instruction, and is about to carry it out.

    Attributes:
        episode: The episode's id.
        label: The caller's own name for it, or an empty string.
        instruction: The text, as it was given.
        intent: What the agent took it to ask for.
        snapshot: What the map holds.
        pose: Where the robot is, if the world can tell.
        may_ask: Whether the agent may ask which of several places is meant.
    """

    episode: str
    label: str
    instruction: str
    intent: Intent
    snapshot: MapSnapshot
    pose: RobotPose | None = None
    may_ask: bool = False

    def __str__(self) -> str:
        return f"started: {self.instruction}"


@dataclass(frozen=True)
class Observed:
    """The agent has looked around, and the map has committed the `observation`."""

    step: Step
    observation: Observation

    def __str__(self) -> str:
        seen = self.observation
        return f"step {self.step.number}: at {seen.place}, sees {seen.caption or 'a panorama'}"


@dataclass(frozen=True)
class LookFailed:
    """The world gave no observation, which ends the episode."""

    step: Step
    error: VlnError

    def __str__(self) -> str:
        return f"step {self.step.number}: could not look: {self.error}"


@dataclass(frozen=True)
class Guided:
    """The copilot has answered, or failed to. Its translation of the instruction is step 0."""

    step: Step
    guidance: Guidance

    def __str__(self) -> str:
        answer = self.guidance.failure or self.guidance.text
        return f"step {self.step.number}: copilot, {self.guidance.kind}: {answer}"


@dataclass(frozen=True)
class Decided:
    """The agent has chosen a route. The world has not yet begun to follow it."""

    decision: Decision

    def __str__(self) -> str:
        verb = "stops at" if self.decision.stop else "goes to"
        return f"step {self.decision.step.number}: {verb} {self.decision.target}"


@dataclass(frozen=True)
class Arrived:
    """The world has followed the step's route to its end, which is `place`."""

    step: Step
    place: str

    def __str__(self) -> str:
        return f"step {self.step.number}: arrived at {self.place}"


@dataclass(frozen=True)
class TurnedAside:
    """The agent has abandoned the step's move near `place`, since a glance showed the goal."""

    step: Step
    place: str

    def __str__(self) -> str:
        return f"step {self.step.number}: turned aside near {self.place}"


@dataclass(frozen=True)
class MoveFailed:
    """The world did not reach the route's end. The episode goes on only around a blocked edge."""

    step: Step
    error: VlnError

    def __str__(self) -> str:
        return f"step {self.step.number}: could not move: {self.error}"


@dataclass(frozen=True)
class EpisodeEnded:
    """The episode is over, whether or not it succeeded.

    Attributes:
        episode: The episode's id.
        ending: "stopped" if the agent chose to stop; else "not found", "blocked", "cancelled"
            or "failed". The map stores the same word.
        outcome: How far it came.
        error: What cut the episode short, if anything did.
    """

    episode: str
    ending: str
    outcome: Outcome
    error: BaseException | None = None

    def __str__(self) -> str:
        return f"ended: {self.ending}: {self.error}" if self.error else f"ended: {self.ending}"


Event = (
    EpisodeStarted
    | Observed
    | LookFailed
    | Guided
    | Decided
    | Arrived
    | TurnedAside
    | MoveFailed
    | EpisodeEnded
)

Listener = Callable[[Event], object]
"""Is called on the agent's thread, which waits for it. An error that it raises ends the episode."""
