"""Runs an agent through one of our own recordings, and compares its decisions with those."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

from vln_copilot_ros.agent import Agent
from vln_copilot_ros.benchmarks.scores.scoring import Report
from vln_copilot_ros.copilot.client import CopilotClient
from vln_copilot_ros.copilot.loading import copilot_from
from vln_copilot_ros.core import errors
from vln_copilot_ros.core.extras import require_extra
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.core.records import Decision, KeepOutRule, Observation, RobotPose, Step
from vln_copilot_ros.core.settings import AskingSettings, CaptionSettings, PolicySettings
from vln_copilot_ros.memory.recall import FixedMemory
from vln_copilot_ros.replay.comparison import Attempt, ReplayComparison
from vln_copilot_ros.replay.settings import Models, ReplaySettings
from vln_copilot_ros.worlds import _reckoning
from vln_copilot_ros.worlds.bags.bag import Bag
from vln_copilot_ros.worlds.bags.recording import RecordedEpisode, Recording

Perceive = Callable[[Any], Observation]  # Captions a Panorama message.


class Rerun:
    """A replay of every episode of a recording, with the recorded settings or with others."""

    def __init__(self, recording: Recording, settings: ReplaySettings, models: Models) -> None:
        self._recording = recording
        self._settings = settings
        self._models = models
        self._copilot = copilot_from(models.copilot) if models.copilot else recording
        self._perceive = perceiver(models.captions) if settings.perception == "rerun" else None
        self._agent_for = lru_cache(1)(self._load)

    def run(self, bag: Bag, out: Path) -> Report:
        """Replay the episodes, and write the traces, metrics.json and report.html to `out`.

        Returns:
            The content of metrics.json.
        """
        recording = self._recording
        settings = self._settings
        notes = dict[str, None]()
        policy = self._agent_of(recording.episode(1)).navigator.policy.info
        with closing(ReplayComparison(recording, out, policy.name)) as comparison:
            for number in progress(range(1, len(recording) + 1), "replaying", unit="episode"):
                episode = recording.episode(number)
                agent = self._agent_of(episode)
                digest = agent.navigator.policy.info.digest
                if not settings.policy and digest != episode.policy_digest:
                    notes[f"the policy {episode.policy} has changed since the recording"] = None
                comparison.add(episode, self._attempt(agent, episode))
            copilot = self._models.copilot
            provenance = {
                "bag": str(bag.path),
                "bag_seconds": round(bag.seconds, 1),
                "policy": policy.name,
                "policy_sha256": policy.digest,
                "runtime": policy.runtime,
                "copilot": copilot.copilot if copilot else "recorded",
                **self._models.asking.model_dump(exclude_unset=True),
                **settings.model_dump(include={"max_steps", "min_confidence"}, exclude_none=True),
                "perception": settings.perception,
            }
            return comparison.finish(provenance, [*bag.losses, *notes])

    def _agent_of(self, episode: RecordedEpisode) -> Agent:
        name = self._settings.policy
        window = self._settings.window
        window = episode.window if window is None and not name else window
        return self._agent_for(name or episode.policy, window)

    def _load(self, name: str, window: int | None) -> Agent:
        values = {"policy": name, "provider": self._settings.provider, "window": window}
        try:
            return Agent.load(
                validate(values, PolicySettings, "the recording"), memory=FixedMemory()
            )
        except errors.PolicyError as error:
            hint = "" if self._settings.policy else "the bag's own policy is needed, or --policy; "
            raise errors.PolicyError(f"{hint}{error}") from error

    def _attempt(self, agent: Agent, episode: RecordedEpisode) -> Attempt:
        """Replay one episode. Giving up is only noted, so that the whole recording is followed."""
        min_confidence = self._settings.min_confidence
        if min_confidence is None:
            min_confidence = episode.min_confidence
        world = _RecordedWorld(self._recording, episode, min_confidence, self._perceive)
        navigator = agent.navigator
        navigator.memory = _RecordedMemory(episode.recall, world.recalled)
        navigator.max_steps = self._settings.max_steps or episode.max_steps
        navigator.asker = self._build_copilot_client(episode)
        navigator.uses_room_evidence = self._recording.has_episode_starts
        navigator.overrule = lambda decision: world.overrule(decision, navigator.stop_confidence)
        navigator.overrule_turning_aside = lambda step, _: bool(self._recording.decision(step))
        attempt = world.attempt
        try:
            agent.navigate(
                episode.instruction,
                world,
                label=episode.label,
                episode=episode.episode,
                may_ask=episode.may_ask,
                check=True,
            )
        except errors.BlockedError:
            attempt.gave_up |= {len(attempt.seen)} - attempt.decisions.keys()
        except (errors.WorldError, errors.CancelledError, errors.MapError) as error:
            attempt.failure = str(error)
        attempt.heard = list(agent.outcome.guidance)
        return attempt

    def _build_copilot_client(self, episode: RecordedEpisode) -> CopilotClient:
        given = self._models.asking.model_dump(exclude_unset=True)
        if not (episode.asking or given or self._models.copilot):
            return CopilotClient()
        return CopilotClient(
            self._copilot, (episode.asking or AskingSettings()).model_copy(update=given)
        )


def perceiver(settings: CaptionSettings) -> Perceive:
    """Load a captioner, as a function from a Panorama message to an observation."""
    require_extra("vision", "captioning")
    from vln_copilot_ros.messages.sensors import read_panorama
    from vln_copilot_ros.perception.observer import Observer

    observer = Observer(settings)
    return lambda message: observer.observe(read_panorama(message))


class _RecordedMemory(FixedMemory):
    """Accepts what the owner teaches and keeps none of it: each episode's snapshot is recorded."""

    def teach(self, request: str, place: str) -> None: ...

    def name_place(self, place: str, name: str) -> None: ...

    def set_home(self, place: str) -> None: ...

    def add_rule(self, rule: KeepOutRule) -> None: ...

    def remove_rule(self, words: str) -> None: ...


class _RecordedWorld:
    """A `MobileWorld` that goes where the recorded robot went, whatever the agent decides."""

    def __init__(
        self,
        recording: Recording,
        episode: RecordedEpisode,
        min_confidence: float,
        perceive: Perceive | None,
    ) -> None:
        self._recording = recording
        self._episode = episode
        self._perceive = perceive
        self._min_confidence = min_confidence
        self._pose = episode.pose
        self.attempt = Attempt()

    def recalled(self, first: int, end: int) -> Iterable[Observation]:
        return self._recording.recalled(self._episode.recall.map_id, first, end)

    def look(self, step: Step) -> Observation:
        seen = self._observe(step)
        self._pose = self._pose and _reckoning.pose_after_look(self._pose, seen)
        return seen

    def look_again(self, step: Step, place: str) -> Observation | None:
        return self._observe(step) if self._recording.has_close_view(step, place) else None

    def _observe(self, step: Step) -> Observation:
        recording = self._recording
        if not (recorded := recording.observation(step)):
            raise errors.CancelledError("the recording ends here")
        if self._perceive and (panorama := recording.panorama(step)):
            recording.revise(recorded, self._perceive(panorama))
        seen = self.attempt.seen[step.number] = recording.revised(recorded)
        return seen

    def overrule(self, decision: Decision, stop_confidence: float | None) -> Decision:
        self.attempt.decisions[decision.step.number] = decision
        if stop_confidence is not None and stop_confidence < self._min_confidence:
            self.attempt.gave_up.add(decision.step.number)
        if not (recorded := self._recording.decision(decision.step)):
            raise errors.CancelledError("the recording ends here")
        return recorded

    def follow(self, decision: Decision) -> None:
        if fault := self._recording.move_fault(self._episode, decision):
            raise fault
        self._pose = self._pose and _reckoning.pose_after_route(self._pose, decision)

    def watch(self, decision: Decision, step: Step) -> Observation | None:
        if self._recording.has_glance(step):
            return self._observe(step)
        self.follow(decision)
        return None

    def pose(self) -> RobotPose | None:
        return self._pose

    def move(self, step: Step, forward_m: float, turn_rad: float) -> None:
        """Moves are not recorded, so each counts as done."""
        self._pose = self._pose and _reckoning.pose_after_move(self._pose, forward_m, turn_rad)
