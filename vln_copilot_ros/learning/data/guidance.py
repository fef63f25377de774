"""Guidance that a language model wrote beforehand, so that training need not wait for it."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from vln_copilot_ros.benchmarks.confusions import UnaidedStep
from vln_copilot_ros.benchmarks.datasets.episodes import Episode
from vln_copilot_ros.copilot import prompts
from vln_copilot_ros.copilot.batches import ask_each
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.base import Deadline
from vln_copilot_ros.copilot.scene import describe
from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json, sha256, write_json
from vln_copilot_ros.core.limits import MAX_CAPTION_CHARS
from vln_copilot_ros.core.records import Observation

_MODEL_WRITTEN_KINDS = ("location", "prioritization", "destination")


class _Row(BaseModel):
    scan: str
    instruction: str
    place: str
    location: str = Field(max_length=MAX_CAPTION_CHARS)
    prioritization: str = Field(max_length=MAX_CAPTION_CHARS)
    destination: str = Field(max_length=MAX_CAPTION_CHARS)


class _File(BaseModel):
    format_version: Literal[1]
    written_by_model: str
    rows: list[_Row] = Field(min_length=1)


def write_guidance(
    moments: Sequence[UnaidedStep], advisor: LocalCopilot, timeout_s: float, path: Path
) -> int:
    """Ask the copilot `advisor` about each step of `moments`, and save its guidance.

    `timeout_s` limits each answer. The copilot's own cache lets an interrupted run resume. Returns
    the number of rows written.
    """

    def write(kind: str, step: UnaidedStep) -> str:
        return advisor.write(kind, step.situation(), Deadline(timeout_s))

    # Kind by kind, since each has a prompt of its own that a back end keeps computed.
    texts = [
        ask_each(advisor.model, partial(write, kind), moments) for kind in _MODEL_WRITTEN_KINDS
    ]
    rows = [
        {"scan": m.episode.scan, "instruction": m.episode.instruction, "place": m.seen[-1].place}
        | dict(zip(_MODEL_WRITTEN_KINDS, own, strict=True))
        for m, *own in zip(moments, *texts, strict=True)
        if all(own)
    ]
    write_json(path, {"format_version": 1, "written_by_model": advisor.model.name, "rows": rows})
    return len(rows)


class CachedGuidance:
    """Stands in for the copilot during training, with the guidance of `write_guidance`."""

    def __init__(self, path: Path, training_scans: set[str]) -> None:
        content = read_json(path, _File)
        if others := sorted({row.scan for row in content.rows} - training_scans):
            raise InputError(f"{path} has guidance in {others[0]}, which is no training scan")
        self._rows = {(row.scan, row.instruction): row for row in content.rows}
        model = content.written_by_model
        digest = sha256([path])
        self.origin = {"model": model, "rows": len(content.rows), "sha256": digest}

    def episodes(self, known: Sequence[Episode], places: Sequence[str]) -> list[Episode]:
        """Return the episodes that have guidance, each starting where it was written for."""
        rows = ((e, self._rows.get((e.scan, e.instruction))) for e in known)
        return [replace(e, path=(row.place,)) for e, row in rows if row and row.place in places]

    def advise(self, episode: Episode, seen: Sequence[Observation], rng: random.Random) -> str:
        """Draw one of the kinds of guidance that are available here, or all of them joined."""
        texts = [prompts.observations(describe(episode.instruction, seen))]
        if row := self._rows.get((episode.scan, episode.instruction)):
            written_here = [row.location, row.prioritization] if row.place == seen[-1].place else []
            texts = [*written_here, row.destination, *texts]
        texts = [text for text in texts if text]
        return rng.choice([*texts, " ".join(texts)])
