"""The agent: builds the stack from settings, carries out instructions, and owns cancelling."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Literal

from vln_copilot_ros._dialogue.episodes import EpisodeRunner
from vln_copilot_ros.copilot.client import Copilot, CopilotClient
from vln_copilot_ros.copilot.loading import copilot_from
from vln_copilot_ros.core import cancellation, errors
from vln_copilot_ros.core.cancellation import EpisodeHandle
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.core.limits import check_instruction
from vln_copilot_ros.core.records import Outcome
from vln_copilot_ros.core.settings import (
    AskingSettings,
    CopilotSettings,
    MapSettings,
    PolicySettings,
    UserPath,
)
from vln_copilot_ros.events import Event, Listener
from vln_copilot_ros.language.stop_words import match_stop
from vln_copilot_ros.memory.recall import LocalMemory, Memory
from vln_copilot_ros.navigator import Navigator, World
from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.reranking._history import LearntStore
from vln_copilot_ros.policy.reranking.auto import auto_reranker
from vln_copilot_ros.policy.speaker._scorer import OnnxScorer

_HANDOVER_S = 60  # The longest wait for a cancelled episode to end.


class Agent:
    """Follows instructions in a world, one at a time, and remembers the building.

    The nodes, the demo, evaluation and replay all run this class. Make one with `load`, and use it
    in a `with` block, which closes its map.

    Args:
        navigator: The decision loop, with its policy, memory and copilot.

    Example:
        ```python
        with Agent.load(policy="default", map="home.sqlite") as agent:
            outcome = agent.navigate("go to the kitchen", world, on_event=print)
        ```
    """

    def __init__(self, navigator: Navigator) -> None:
        self.navigator = navigator
        self._episodes = EpisodeRunner(navigator)
        self._listeners: list[Listener] = []
        self._own_map: LocalMemory | None = None
        self._latest = EpisodeHandle("", "")
        self._submitting = Lock()
        self._running = Lock()

    @classmethod
    def load(
        cls,
        policy: str | os.PathLike[str] | PolicySettings | Policy = "default",
        *,
        map: str | os.PathLike[str] | MapSettings | None = None,
        memory: Memory | None = None,
        copilot: str | CopilotSettings | Copilot | None = None,
        asking: AskingSettings | None = None,
        adapt: Literal["none", "auto"] = "none",
        max_steps: int | None = None,
        min_confidence: float = 0.0,
        search_budget_s: float | None = None,
    ) -> "Agent":
        """Build an agent. Each part is given by name, by its settings, or ready-made.

        Args:
            policy: "default", "match", or the path of an ONNX bundle or a PyTorch checkpoint.
            map: The SQLite file that keeps the map, which is created if need be. By default the map
                lasts as long as the agent. With `MapSettings`, call `agent.map.open(building)`.
            memory: A `Memory` of your own, in place of `map`. It stays yours to close.
            copilot: "default", a transformers model or folder, or the URL of an OpenAI-compatible
                server. By default there is none.
            asking: When the copilot is asked. By default, for the room of a need or a thing.
            adapt: "auto" reranks the mapped places by what the agent has learnt of the building.
                The map keeps that.
            max_steps: The most decisions for one goal, up to 99. By default 15, or that of
                `PolicySettings`. A robot in an unknown home needs about 40.
            min_confidence: From 0 to 1. A search whose best stop has less is not found.
            search_budget_s: How many seconds a search may go on, before it says where it has not
                looked. By default 900, or that of `PolicySettings`.

        Raises:
            InputError: An argument is out of range.
            PolicyError: The policy cannot be loaded.
            MapError: The file is no map, cannot be written, or has another writer.
            MissingDependencyError: A library or a pretrained model is absent.
        """
        if map is not None and memory is not None:
            raise errors.InputError("give map or memory, not both")
        if not 0 <= min_confidence <= 1:
            raise errors.InputError(f"min_confidence must be from 0 to 1, got {min_confidence!r}")
        given = {"max_steps": max_steps, "search_budget_s": search_budget_s}
        defaults = policy if isinstance(policy, PolicySettings) else PolicySettings()
        chosen = {name: getattr(defaults, name) if v is None else v for name, v in given.items()}
        limits = validate(chosen, PolicySettings, "")
        loaded = _load_policy(policy)
        scorer = _load_scorer(adapt)
        client = CopilotClient(copilot_from(copilot), asking)
        own_map = None
        if memory is None:  # Last, so that no failure leaves the file locked.
            memory = own_map = _open_map(map)
        if scorer:
            store = memory if isinstance(memory, LearntStore) else None
            loaded = auto_reranker(loaded, scorer, store)
        agent = cls(
            Navigator(
                loaded, memory, limits.max_steps, min_confidence, client, limits.search_budget_s
            )
        )
        agent._own_map = own_map
        return agent

    @property
    def map(self) -> LocalMemory:
        """The map, in which places can be listed, named, taught and forgotten.

        Raises:
            MapError: The agent was given another kind of `Memory`.
        """
        memory = self.navigator.memory
        if not isinstance(memory, LocalMemory):
            raise errors.MapError(f"this agent's map is kept by a {type(memory).__name__}")
        return memory

    @property
    def outcome(self) -> Outcome:
        """How far the latest episode came, even if it ended with an error."""
        return self.navigator.outcome

    def subscribe(self, listener: Listener) -> None:
        """Call `listener` with each event of every later episode, on the thread that runs it."""
        self._listeners.append(listener)

    def navigate(
        self,
        instruction: str,
        world: World,
        *,
        label: str = "",
        episode: str | None = None,
        on_event: Listener | None = None,
        may_ask: bool = True,
        check: bool = False,
    ) -> Outcome:
        """Do what an instruction asks, and return when that is done.

        It replaces an instruction that another thread is following.

        Args:
            instruction: What a person would say, in up to 4,000 characters.
            world: Where the agent looks and moves.
            label: Your own name for the episode, which the map keeps.
            episode: A unique id for the episode. By default a random one.
            on_event: Is called with each event of this episode.
            may_ask: Whether to ask which of several places is meant. The next instruction is then
                taken as the answer. If False, the agent goes to the likeliest.
            check: Whether to raise the error that cut the episode short, if one did.

        Returns:
            Its `status` and `reply` say how it ended. What was seen stays in the map, whatever
            the ending.

        Raises:
            InstructionError: The instruction is empty or too long.
            VlnError: Only with `check`. A NotFoundError if the best stop has too little confidence,
                a CancelledError, or a fault of the world, the map or the policy.
        """
        handle = self.submit(instruction, label=label, episode=episode, may_ask=may_ask)
        return self.run(handle, world, on_event, check)

    def submit(
        self, instruction: str, *, label: str = "", episode: str | None = None, may_ask: bool = True
    ) -> EpisodeHandle:
        """Accept an instruction and cancel the previous one, without waiting and with no model.

        `navigate` is this and then `run`. A server calls them on different threads.

        Raises:
            InstructionError: The instruction is empty or too long. The previous one goes on.
        """
        check_instruction(instruction)
        handle = EpisodeHandle(episode or uuid.uuid4().hex, instruction, label, may_ask)
        with self._submitting:
            self._latest.cancel("stopped" if match_stop(instruction) else "replaced")
            self._latest = handle
        return handle

    def run(
        self,
        handle: EpisodeHandle,
        world: World,
        on_event: Listener | None = None,
        check: bool = False,
    ) -> Outcome:
        """Carry out an instruction that `submit` accepted. It returns and raises as `navigate`."""
        listeners = [*self._listeners, *([on_event] if on_event else [])]

        def publish(event: Event) -> None:
            for listener in listeners:
                listener(event)

        with self._take_turn(), cancellation.running(handle):
            try:
                self._episodes.run(handle, world, publish)
            except errors.VlnError:
                if check:
                    raise
            return self.outcome

    def cancel(self) -> None:
        """End the present episode, if there is one, with the status "stopped".

        Any thread may call this, and so may a listener. It does not wait.
        """
        self._latest.cancel()

    def close(self) -> None:
        """Cancel the present episode, wait for its end, and close the map that `load` opened."""
        self._latest.cancel("shutdown")
        with self._take_turn():
            if self._own_map is not None:
                self._own_map.close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _take_turn(self) -> Iterator[None]:
        if not self._running.acquire(timeout=_HANDOVER_S):
            raise errors.WorldError(f"the previous episode did not end within {_HANDOVER_S} s")
        try:
            yield
        finally:
            self._running.release()


def _load_policy(policy: str | os.PathLike[str] | PolicySettings | Policy) -> Policy:
    if isinstance(policy, str | os.PathLike):
        policy = validate({"policy": os.fspath(policy)}, PolicySettings, "")
    if isinstance(policy, PolicySettings):
        return load_policy(policy.policy, policy.provider, policy.window)
    return policy


def _load_scorer(adapt: str) -> OnnxScorer | None:
    if adapt not in ("none", "auto"):
        raise errors.InputError(f"adapt must be 'none' or 'auto', got {adapt!r}")
    return OnnxScorer() if adapt == "auto" else None


def _open_map(source: str | os.PathLike[str] | MapSettings | None) -> LocalMemory:
    if isinstance(source, MapSettings):
        return LocalMemory(source)
    memory = LocalMemory(MapSettings(memory="retained"))
    memory.open("map", None if source is None else validate(Path(source), UserPath, "map"))
    return memory
