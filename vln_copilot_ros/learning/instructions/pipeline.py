"""Generates instructions in the three stages of GSA-VLN.

1. The speaker drafts an instruction for each path.
2. A language model corrects the drafts that a policy fails to follow. This is the Basic set.
3. It rephrases those as the building's staff would (Scene), and as each profile would (User).

The model's answers are cached, so an interrupted run resumes.
"""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import StringConstraints

from vln_copilot_ros.copilot import replies
from vln_copilot_ros.copilot.batches import ask_each
from vln_copilot_ros.copilot.local_copilot import LocalCopilot
from vln_copilot_ros.copilot.models.base import Deadline, Prompt
from vln_copilot_ros.core.errors import CopilotError, InputError
from vln_copilot_ros.core.files import read_yaml
from vln_copilot_ros.core.geometry import heading_from_yaw
from vln_copilot_ros.core.records import Observation
from vln_copilot_ros.language.words import words_of
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.instructions import prompts
from vln_copilot_ros.learning.instructions.drafts import Draft, write_drafts
from vln_copilot_ros.learning.instructions.output import InstructionRow, save_set
from vln_copilot_ros.learning.instructions.prompts import Profile
from vln_copilot_ros.learning.instructions.sites import Site
from vln_copilot_ros.learning.settings import WritingSettings
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.speaker.speaker import load_speaker
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations

_Name = Annotated[str, StringConstraints(to_lower=True, pattern=r"^\w[\w-]{0,39}$")]
_HOMES = {"home", "house", "apartment", "flat", "villa", "cottage", "mansion", "residential"}
_SHOWN_PLACES = 6  # The places from which the model guesses a building's type.
_MIN_WORDS = 3  # A shorter reply is not an instruction.
_log = logging.getLogger(__name__)


def read_styles(settings: WritingSettings) -> dict[str, Profile | None]:
    """Return the profile of each chosen style. "scene" has None: it depends on the building."""
    known: dict[str, Profile | None] = {}
    for file in filter(None, (Path(__file__).with_name("profiles.yaml"), settings.profiles)):
        own = read_yaml(file, dict[_Name, Profile])
        known |= own
    known["scene"] = None
    names = settings.styles.lower().replace(",", " ").split()
    if settings.profiles and "styles" not in settings.model_fields_set:
        names = ["scene", *own]
    for name in {*names} - {*known, "basic"}:
        raise InputError(f"there is no style {name[:40]!r}; the styles are {', '.join(known)}")
    return {name: known[name] for name in names if name in known}


class Writer:
    """Generates an instruction set into the folder `out`.

    `advisor` is the copilot whose language model corrects and rephrases. Without one, the drafts
    become the Basic set, and there is no other.
    """

    def __init__(self, settings: WritingSettings, advisor: LocalCopilot | None, out: Path) -> None:
        self._settings = settings
        self._copilot = advisor
        self._out = out
        self._styles = read_styles(settings) if advisor else {}
        self._speaker = load_speaker(settings.speaker)
        self._policy = load_policy(settings.policy)

    def write(self, sites: Sequence[Site], seed: int) -> dict[str, Any]:
        """Write the instructions of every building, and return the set's summary."""
        if self._settings.send_images and not all(site.picture for site in sites):
            raise InputError("--send-images needs --images, or a map that has thumbnails")
        files = defaultdict[str, list[InstructionRow]](list)
        types = {}
        for site in sites:
            bank = MemoryBank()
            rng = random.Random(f"{seed}/{site.scan}")
            for observation in load_observations(
                DataFolder(self._out), site.scan, ObservationSpec()
            ).values():
                bank.add(observation)
            types[site.scan] = building = self._find_building_type(bank)
            _log.info("%s, of the type %s", site.scan, building)
            drafts = write_drafts(bank, self._settings.paths, self._speaker, self._policy, rng)
            basic = self._correct(site, drafts)
            kind = "Residential" if _HOMES & {*words_of(building)} else "Non-residential"
            files[f"{kind}/Basic/basic.json"] += basic
            for style, profile in self._styles.items():
                _log.info("rephrasing as %s", style)
                voices = [profile] if profile else self._invent_profiles(building)
                name = f"User/{style}.json" if profile else "Scene/scene.json"
                files[f"{kind}/{name}"] += self._rephrase(basic, voices)
        about = {"language_model": self._copilot and self._copilot.model.name, "seed": seed}
        return save_set(files, about | {"building_types": types}, self._out)

    def _find_building_type(self, bank: MemoryBank) -> str:
        if self._settings.building_type or self._copilot is None:
            return self._settings.building_type or "home"
        prompt = prompts.building_type_prompt(_choose_representative_places(bank))
        return self._ask(prompt, partial(replies.one_of, prompt.choices))

    def _invent_profiles(self, building: str) -> list[Profile]:
        named = self._ask(prompts.inhabitants_prompt(building)).rstrip(".").split(",")
        people = [who.strip().removeprefix("and ")[:100] for who in named if words_of(who)]
        return [Profile(who=f"{who} at work in the {building[:100]}") for who in people[:5]]

    def _correct(self, site: Site, drafts: list[Draft]) -> list[InstructionRow]:
        def correct(draft: Draft) -> str:
            images = []
            steps = zip(draft.stands, draft.stands[1:], strict=False)
            if self._settings.send_images and site.picture:
                images = [site.picture(a.place, prompts.view_ahead(a, b)) for a, b in steps]
            return self._ask_for_prose(prompts.correction_prompt(draft.stands, draft.text, images))

        flagged = [draft for draft in drafts if not draft.followed]
        answers = iter(self._ask_each(correct, flagged))
        return [
            {
                "scan": site.scan,
                "path_id": f"{site.scan}-{number}",
                "path": [seen.place for seen in draft.stands],
                "heading": heading_from_yaw(draft.stands[0].yaw),
                "distance": round(draft.length_m, 2),
                "instructions": [(not draft.followed and next(answers, "")) or draft.text],
                "model_written": True,
                "draft": draft.text,
                "draft_followed": draft.followed,
            }
            for number, draft in enumerate(drafts)
        ]

    def _rephrase(self, rows: list[InstructionRow], voices: list[Profile]) -> list[InstructionRow]:
        """Rephrase each row, with a second attempt if its lefts and rights have changed."""

        def rephrase(task: tuple[InstructionRow, Profile]) -> InstructionRow | None:
            row, voice = task
            kept = None
            basic = row["instructions"][0]
            for attempt in (1, 2):
                text = self._ask_for_prose(
                    prompts.rephrasing_prompt(basic, voice, remind=attempt > 1)
                )
                keeps = prompts.sides(text) == prompts.sides(basic)
                if text and (keeps or kept is None):
                    about = {"speaker": voice.who, "keeps_sides": keeps, "attempt": attempt}
                    kept = row | {"instructions": [text], "basic": basic, **about}
                if text and keeps:
                    break
            return kept

        tasks = list(zip(rows, cycle(voices)))
        rephrased = [row for row in self._ask_each(rephrase, tasks) if row]
        if len(rephrased) < len(rows):
            _log.warning("%d got no usable answer, and are left out", len(rows) - len(rephrased))
        return rephrased

    def _ask_each(self, ask: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return ask_each(self._copilot.model, ask, items) if self._copilot else []

    def _ask(self, prompt: Prompt, check: Callable[[str], str] = replies.one_line) -> str:
        assert self._copilot is not None
        return self._copilot.reply(prompt, Deadline(self._settings.copilot_timeout_s), check)

    def _ask_for_prose(self, prompt: Prompt) -> str:
        """Return the reply, or "" if it is not prose. Asking again would get the same reply."""
        return self._ask(prompt, _extract_prose)


def _extract_prose(reply: str) -> str:
    with suppress(CopilotError):
        line = replies.one_line(reply).removeprefix("Directions: ")
        return line if len(words_of(line)) >= _MIN_WORDS else ""
    return ""


def _choose_representative_places(bank: MemoryBank) -> list[Observation]:
    """Choose places greedily, so that every other place is near one of them."""
    points = bank.map.positions
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    nearest = np.full(len(points), np.inf)
    chosen = []
    for _ in range(min(_SHOWN_PLACES, len(points))):
        chosen.append(int(np.minimum(gaps, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, gaps[chosen[-1]])
    return [bank.seen[bank.map.places[row]] for row in chosen]
