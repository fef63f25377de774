"""Runs a trained speaker, and reads and writes its file."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import replacing
from vln_copilot_ros.core.records import Array
from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer
from vln_copilot_ros.policy.model.padding import padded, padded_fields, valid_mask
from vln_copilot_ros.policy.speaker._sentences import number_words
from vln_copilot_ros.policy.speaker._sentences import spoken_words as spoken_words
from vln_copilot_ros.policy.speaker.network import (
    DIRECTIONS,
    END,
    GOAL_ORIENTED,
    MARKS,
    MAX_WORDS,
    SpeakerConfig,
    SpeakerNetwork,
)
from vln_copilot_ros.policy.speaker.routes import RouteInputs, subdivided

FORMAT_VERSION = 1
DEFAULT_SPEAKER = DEFAULT_BUNDLE.with_name("speaker.safetensors")
_MAX_BYTES = 2**30
_MIN_WORDS = 4  # A sentence cannot end sooner.
_BATCH = 64  # Routes that are decoded together.


class Speaker:
    """Writes an instruction for a route, or scores how well one fits a route.

    An instruction is of one of two kinds. DIRECTIONS describe the way, as R2R's do. A GOAL_ORIENTED
    one names the destination, as REVERIE's do. `reader` is the featurizer of the route's captions.
    """

    def __init__(self, network: SpeakerNetwork, reader: CaptionFeaturizer | None = None) -> None:
        self.network = network
        config = network.config
        self.reader = reader or CaptionFeaturizer(SentenceEncoder(), config.caption_words)
        self._numbers = {word: number for number, word in enumerate(config.words)}

    def sentence(self, words: Sequence[str], kind: int) -> Array:
        """Return the ids of a sentence: its kind, its words, and END."""
        return number_words(words, kind, self._numbers)

    def encode(self, routes: Sequence[RouteInputs]) -> tuple[Tensor, ...]:
        """Pad the routes into a batch, and run `SpeakerNetwork.encode`."""
        valid = valid_mask([len(route.sights) for route in routes])
        return self.network.encode(*padded_fields(routes), valid)  # type: ignore[call-arg]

    @torch.no_grad()
    def kind_of(self, instruction: str, route: RouteInputs) -> int:
        """Return the kind under which the instruction is likelier for this route."""
        kinds = (DIRECTIONS, GOAL_ORIENTED)
        words = spoken_words(instruction)
        sentences = padded([self.sentence(words, kind) for kind in kinds])
        return kinds[int(self.network.log_chances(sentences, *self.encode([route] * 2)).argmax())]

    @torch.no_grad()
    def fits(self, instruction: str, routes: Sequence[RouteInputs], kind: int) -> Array:
        """Return log p(instruction | route) for each route, in nats."""
        sentences = padded([self.sentence(spoken_words(instruction), kind)] * len(routes))
        return self.network.log_chances(sentences, *self.encode(routes)).numpy()

    @torch.no_grad()
    def write(
        self, routes: Sequence[RouteInputs], kind: int = DIRECTIONS, seed: int | None = None
    ) -> list[str]:
        """Write an instruction for each route: greedily, or by sampling if given a `seed`."""
        generator = None if seed is None else torch.Generator().manual_seed(seed)
        batches = (routes[first : first + _BATCH] for first in range(0, len(routes), _BATCH))
        return [text for batch in batches for text in self._write(batch, kind, generator)]

    def _write(
        self, routes: Sequence[RouteInputs], kind: int, generator: torch.Generator | None
    ) -> list[str]:
        encoded = self.encode([*map(subdivided, routes)])
        sentences = [[kind] for _ in routes]
        for length in range(1, MAX_WORDS):
            if not (rows := [row for row, words in enumerate(sentences) if words[-1] != END]):
                break
            so_far = torch.tensor([sentences[row] for row in rows])
            logits = self.network(so_far, *(x[rows] for x in encoded), first=length - 1)[:, 0]
            logits[:, int(length > _MIN_WORDS) : len(MARKS)] = -torch.inf
            for row_logits, row in zip(logits, rows, strict=True):
                row_logits[_find_repeats(sentences[row])] = -torch.inf
            if generator:  # Gumbel noise draws from the softmax at this temperature.
                logits -= 0.6 * torch.empty_like(logits).exponential_(generator=generator).log()
            for row, word in zip(rows, logits.argmax(1).tolist(), strict=True):
                sentences[row].append(word)
        return [self._format(words) for words in sentences]

    def _format(self, sentence: list[int]) -> str:
        text = " ".join(self.network.config.words[word] for word in sentence[1:] if word != END)
        text = re.sub(r" ([.,])", r"\1", text).strip("., ") + "."
        return re.sub(r"(?:^|\. )\w", lambda start: start[0].upper(), text)


def _find_repeats(words: list[int]) -> list[int]:
    """Return the next words that would repeat a sequence of four."""
    return [words[i + 3] for i in range(len(words) - 3) if words[i : i + 3] == words[-3:]]


def write_speaker(network: SpeakerNetwork, path: Path) -> None:
    """Save a speaker as one safetensors file in fp16, with its shape in the metadata."""
    metadata = {"format_version": str(FORMAT_VERSION), "speaker": network.config.model_dump_json()}
    with replacing(path) as draft:
        draft.write_bytes(save({k: v.half() for k, v in network.state_dict().items()}, metadata))


def load_speaker(path: Path | None = None) -> Speaker:
    """Load a speaker's file, by default the shipped one. A bad file raises `InputError`."""
    path = path or DEFAULT_SPEAKER
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {_MAX_BYTES // 2**30} GiB")
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
        config = metadata["speaker"]
        if metadata["format_version"] != str(FORMAT_VERSION):
            raise InputError(f"{path} has a newer format, and needs a newer vln_copilot_ros")
        network = SpeakerNetwork(SpeakerConfig.model_validate_json(config))
        network.load_state_dict(load_file(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is no speaker that `vln-copilot speaker` wrote") from error
    return Speaker(network.eval())
