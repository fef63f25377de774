"""Trains the parser's heads on the frozen encoder's vectors, and writes them as ONNX."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from vln_copilot_ros.core.files import make_folder, replacing
from vln_copilot_ros.inference.export import write_graph
from vln_copilot_ros.language.multilingual_encoder import WIDTH, MultilingualEncoder
from vln_copilot_ros.language.tagger import (
    FORMAT,
    HEADS_FILE,
    LAYER_FILE,
    SENTENCE_LABELS,
    TOKEN_LABELS,
    fold,
)
from vln_copilot_ros.learning.parser.generator import Example
from vln_copilot_ros.learning.parser.layer_graph import write_layer_graph

_BATCH = 64
_HIDDEN = 128
_LEARNING_RATE = 3e-3
_WEIGHTS = {"role": 6.0}  # Most tokens are easy, and one wrong role spoils a sentence.
_IGNORED = -100
_UNTAGGED_KINDS = ("route", "need", "chat", "noise")  # Their rooms and things are not marked.

Batch = tuple[Tensor, dict[str, Tensor]]


class Heads(nn.Module):
    """Two bidirectional LSTMs over the encoder's vectors, and a linear layer for each output.

    The sentence's kind is judged twice, and the two opinions are averaged: from the LSTMs, which
    know word order, and from the encoder's sentence embedding, which knows more paraphrases.
    """

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(2, 2 * WIDTH, affine=False)
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(2 * WIDTH, 2 * _HIDDEN)
        self.lstm = nn.LSTM(2 * _HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.context = nn.LSTM(2 * _HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.sentence = nn.ModuleDict(
            {name: nn.Linear(4 * _HIDDEN, len(own)) for name, own in SENTENCE_LABELS.items()}
        )
        self.token = nn.ModuleDict(
            {name: nn.Linear(2 * _HIDDEN, len(own)) for name, own in TOKEN_LABELS.items()}
        )
        self.paraphrase = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(2 * WIDTH, 3 * _HIDDEN),
            nn.GELU(),
            nn.Dropout(0.2),
            nn.Linear(3 * _HIDDEN, len(SENTENCE_LABELS["kind"])),
        )

    def logits(self, tokens: Tensor) -> dict[str, Tensor]:
        """From (sentences, tokens, 2 * WIDTH). "paraphrase" is the second opinion of "kind"."""
        x = self.norm(tokens.flatten(0, 1)).view_as(tokens)
        states = self.dropout(self.lstm(self.dropout(self.project(x)))[0])
        states = states + self.context(states)[0]
        pooled = torch.cat([states.mean(1), states.amax(1)], dim=-1)
        logits = {name: head(pooled) for name, head in self.sentence.items()}
        logits |= {name: head(states) for name, head in self.token.items()}
        return logits | {"paraphrase": self.paraphrase(x.mean(1))}

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        logits = self.logits(tokens)
        logits["kind"] = (logits["kind"] + logits.pop("paraphrase")) / 2
        return tuple(logits.values())


def train_parser(examples: Sequence[Example], folder: Path, epochs: int, seed: int = 0) -> None:
    """Write into `folder` what `language.tagger.Tagger` loads."""
    make_folder(folder)
    write_layer_graph(folder / LAYER_FILE)
    batches = _encode(examples, MultilingualEncoder(folder / LAYER_FILE), random.Random(seed))
    torch.manual_seed(seed)
    heads = _fit(batches, epochs, random.Random(seed))
    varying = {name: {1: "length"} for name in ("tokens", *TOKEN_LABELS)}
    inputs = {"tokens": batches[0][0][:1].float()}
    with replacing(folder / HEADS_FILE) as draft:
        write_graph(heads, inputs, [*SENTENCE_LABELS, *TOKEN_LABELS], varying, draft)
        model = onnx.load(draft, format="protobuf")
        onnx.helper.set_model_props(model, {"format": FORMAT})
        onnx.save(model, draft, format="protobuf")


def _encode(
    examples: Sequence[Example], encoder: MultilingualEncoder, rng: random.Random
) -> list[Batch]:
    """Batches of sentences of one length, which need no padding."""
    by_length = defaultdict(list)
    for example in rng.sample(examples, len(examples)):
        tokens = encoder.tokenizer.encode(fold(example.text))
        by_length[len(tokens.ids)].append((tokens.ids, _targets(example, tokens.offsets)))
    logging.getLogger(__name__).info("encoding %d sentences", len(examples))
    batches = []
    for rows in by_length.values():
        for first in range(0, len(rows), _BATCH):
            ids, targets = zip(*rows[first : first + _BATCH], strict=True)
            vectors = torch.from_numpy(encoder.encode(list(ids))).half()
            stacked = {name: torch.tensor([row[name] for row in targets]) for name in targets[0]}
            batches.append((vectors, stacked | {"paraphrase": stacked["kind"]}))
    return batches


def _targets(example: Example, offsets: Sequence[tuple[int, int]]) -> dict[str, int | list[int]]:
    tags = {name: [_IGNORED] * len(offsets) for name in TOKEN_LABELS}
    if example.labels["kind"] not in _UNTAGGED_KINDS:
        tags["role"] = [0] * len(offsets)
        for span in example.spans:
            inside = [i for i, (_, end) in enumerate(offsets) if span.start < end <= span.end]
            for index in inside:
                tags["begins"][index] = int(index == inside[0])
                for name in ("role", "noun", "which"):
                    tags[name][index] = TOKEN_LABELS[name].index(getattr(span, name))
    labels = {name: SENTENCE_LABELS[name].index(own) for name, own in example.labels.items()}
    if example.labels["language"] == "other":  # They teach only their language.
        labels = dict.fromkeys(labels, _IGNORED) | {"language": labels["language"]}
    return {**labels, **tags}


def _fit(batches: list[Batch], epochs: int, rng: random.Random) -> Heads:
    heads = Heads()
    has_bfloat16 = bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())  # It halves the time.
    optimizer = torch.optim.AdamW(heads.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, total_steps=epochs * len(batches), pct_start=0.15
    )
    for epoch in range(epochs):
        total = 0.0
        for vectors, targets in rng.sample(batches, len(batches)):
            with torch.autocast("cpu", enabled=has_bfloat16):
                logits = heads.logits(vectors.float())
            losses = [_WEIGHTS.get(name, 1) * _loss(logits[name], targets[name]) for name in logits]
            loss = torch.stack(losses).sum()
            optimizer.zero_grad()
            (loss * len(vectors) / _BATCH).backward()
            nn.utils.clip_grad_norm_(heads.parameters(), 2.0)
            optimizer.step()
            schedule.step()
            total += loss.item()
        logging.getLogger(__name__).info("epoch %d: loss %.3f", epoch + 1, total / len(batches))
    return heads


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean over the targets that count, or zero if none does."""
    total = cross_entropy(
        logits.float().flatten(0, -2), targets.flatten(), reduction="sum", label_smoothing=0.02
    )
    return total / (targets != _IGNORED).sum().clamp(min=1)
