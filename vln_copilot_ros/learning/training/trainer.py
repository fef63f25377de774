"""Pretrains and then fine-tunes a network, small or large, and can resume at any checkpoint."""

import logging
import math
import random
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tensorboardX import SummaryWriter
from torch import nn

from vln_copilot_ros.core.errors import InputError, PolicyError
from vln_copilot_ros.core.files import make_folder, replacing, validate
from vln_copilot_ros.core.progress import progress
from vln_copilot_ros.learning.data.corpus import Corpus
from vln_copilot_ros.learning.training._route_pretraining import RoutePretrainer
from vln_copilot_ros.learning.training.distributed import Ranks, join_ranks
from vln_copilot_ros.learning.training.finetuning import finetuning_losses
from vln_copilot_ros.learning.training.initialisation import initial_network, origin_of
from vln_copilot_ros.learning.training.losses import Losses
from vln_copilot_ros.learning.training.optimizer import make_optimizers
from vln_copilot_ros.learning.training.pretraining import Pretrainer
from vln_copilot_ros.learning.training.recipe import Inputs, Recipe
from vln_copilot_ros.learning.training.sampler import EpisodeSampler
from vln_copilot_ros.learning.training.validation import Validator
from vln_copilot_ros.policy.model.config import NetworkConfig
from vln_copilot_ros.policy.runtime.checkpoints import checkpoint_content, read_checkpoint

LATEST = "checkpoint.pt"
BEST = "best.pt"
_log = logging.getLogger(__name__)


def train(recipe: Recipe, inputs: Inputs, out: Path) -> None:
    """Train until the folder `out` holds the recipe's last update, resuming any run there.

    It gets checkpoint.pt, best.pt if the recipe validates, and TensorBoard curves.
    """
    make_folder(out)
    saved = read_checkpoint(out / LATEST) if (out / LATEST).exists() else None
    if saved is not None and not _matches_recipe(saved, recipe):
        raise InputError(f"{out / LATEST} was trained with another recipe; choose another --out")
    with join_ranks(inputs.provider) as ranks:
        if saved is not None and len(saved["buffers"]) != ranks.count:
            raise InputError(f"{out / LATEST} resumes with {len(saved['buffers'])} ranks alone")
        trainer = Trainer(recipe, Corpus(recipe, inputs), ranks, "" if saved else inputs.init)
        if saved is not None:
            trainer.resume(saved, out / LATEST)
        trainer.run(out)


def _matches_recipe(saved: dict[str, Any], recipe: Recipe) -> bool:
    """Compare a checkpoint's recipe, in which settings added since then have their defaults."""
    return "recipe" in saved and validate(saved["recipe"], Recipe, "the checkpoint") == recipe


class Trainer:
    """The training loop of one rank. Each rank draws its own batches; all hold the same weights."""

    def __init__(self, recipe: Recipe, corpus: Corpus, ranks: Ranks, init: str) -> None:
        self._recipe = recipe
        self._corpus = corpus
        self._ranks = ranks
        torch.set_flush_denormal(True)  # Attention to far places underflows, which is slow.
        torch.manual_seed(recipe.seed)
        self.network = initial_network(corpus.config, init)
        pretrainer = RoutePretrainer if recipe.network.routes else Pretrainer
        self._pretrainer = pretrainer(corpus, recipe)
        self._modules = nn.ModuleList([self.network, self._pretrainer]).to(ranks.device)
        for module in self._modules.modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.layer_dropout
        if recipe.copilot.freeze:
            for name, parameter in self._modules.named_parameters():
                parameter.requires_grad_(".guided_text." in name)
        guidance = corpus.guidance and corpus.guidance.origin
        self._origin: dict[str, Any] = {"init": origin_of(init), "guidance": guidance}
        self._optimizers = make_optimizers(self._modules, recipe.optimizer, recipe.weight_decay)
        self._sampler = EpisodeSampler(corpus.scans, recipe)
        self._validator = Validator(corpus, recipe, ranks) if recipe.validation.every else None
        self._done = 0
        self._best = -math.inf

    def resume(self, saved: dict[str, Any], path: Path) -> None:
        """Restore the state of a checkpoint. `path` is for error messages."""
        if validate(saved["network"], NetworkConfig, str(path)) != self.network.config:
            raise InputError(f"{path} was trained on other data; choose another --out")
        if saved.get("guidance") != self._origin["guidance"]:
            raise InputError(f"{path} was trained with other guidance; choose another --out")
        self._origin["init"] = saved.get("init")
        self.network.load_state_dict(saved["weights"])
        self._pretrainer.load_state_dict(saved["pretrainer"])
        for optimizer, state in zip(self._optimizers, saved["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self._sampler.buffers = saved["buffers"][self._ranks.own]
        self._done = saved["updates"]
        self._best = saved["best"]

    def run(self, out: Path) -> None:
        """Make the remaining updates, validating and saving into `out` as the recipe says."""
        recipe = self._recipe
        leader = self._ranks.own == 0
        total = recipe.pretraining.updates + recipe.updates
        recent = defaultdict(list)
        curves = SummaryWriter(str(out / "curves"), purge_step=self._done + 1, write_to_disk=leader)
        with closing(curves):
            remaining = range(self._done, total)
            for _ in progress(
                remaining, "training", initial=self._done, total=total, disable=not leader
            ):
                for name, loss in self.update().items():
                    curves.add_scalar(f"loss/{name}", loss, self._done)
                    recent[name].append(loss)
                every = recipe.validation.every
                if every and (self._done % every == 0 or self._done == total):
                    for name, value in self._validate(out).items():
                        curves.add_scalar(f"validation/{name}", value, self._done)
                if self._done % recipe.checkpoint_every == 0 or self._done == total:
                    self._log_update(", ".join(f"{k} {fmean(v):.3f}" for k, v in recent.items()))
                    recent.clear()
                    self._save(out / LATEST, self._gather_state())

    def update(self) -> dict[str, float]:
        """Make one update, and return its losses by name.

        Each update is seeded anew, so that a resumed run equals an unbroken one.
        """
        recipe = self._recipe
        parameters = list(self._modules.parameters())
        rng = random.Random(f"{recipe.seed}/{self._done}/{self._ranks.own}")
        torch.manual_seed(rng.getrandbits(63))
        self._modules.zero_grad()
        losses = self._compute_losses(rng)
        total = torch.stack(list(losses.values())).sum()
        if total.requires_grad:  # A frozen network that was never confused has nothing to learn.
            total.backward()
        self._ranks.average_gradients(parameters)
        if not nn.utils.clip_grad_norm_(parameters, recipe.gradient_norm).isfinite():
            raise PolicyError(f"update {self._done + 1} has no finite gradient: lower the rate")
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(recipe, self._done)
            optimizer.step()
        self._done += 1
        return {name: loss.item() for name, loss in losses.items()}

    def _compute_losses(self, rng: random.Random) -> Losses:
        recipe = self._recipe
        device = self._ranks.device
        with ExitStack() as stack:
            if device.type == "cuda":
                stack.enter_context(device)  # New tensors are made there.
                stack.enter_context(torch.autocast("cuda", torch.bfloat16, recipe.mixed_precision))
            if self._done >= recipe.pretraining.updates:
                return finetuning_losses(self.network, self._corpus, recipe, self._sampler, rng)
            if isinstance(self._pretrainer, RoutePretrainer):
                return self._pretrainer.losses(self.network, self._sampler.unmapped(rng), rng)
            return self._pretrainer.losses(self.network, self._sampler.whole(rng), rng)

    def _validate(self, out: Path) -> dict[str, float]:
        """Score the network, and save it as the best if its SPL is the highest, as GR-DUET does."""
        scores = self._validator.score(self.network) if self._validator else {}
        self._log_update(f"validation SR {scores['sr']:.1f}, SPL {scores['spl']:.1f}")
        if scores["spl"] > self._best:
            self._best = scores["spl"]
            self._save(out / BEST, {})
        return scores

    def _gather_state(self) -> dict[str, Any]:
        sums = self._ranks.gather(sum(p.double().sum().item() for p in self.network.parameters()))
        if not math.isclose(min(sums), max(sums), rel_tol=1e-6):
            raise PolicyError(f"the ranks' weights differ after update {self._done}")
        return {
            "best": self._best,
            "buffers": self._ranks.gather(self._sampler.buffers),
            "pretrainer": self._pretrainer.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
        }

    def _save(self, path: Path, state: dict[str, Any]) -> None:
        if self._ranks.own == 0:
            origin = {"recipe": self._recipe.model_dump(), "updates": self._done}
            origin |= {"ranks": self._ranks.count, **self._origin}
            with replacing(path) as draft:
                torch.save(checkpoint_content(self.network) | origin | state, draft)

    def _log_update(self, message: str) -> None:
        if self._ranks.own == 0:
            _log.info("update %d: %s", self._done, message)


def learning_rate(recipe: Recipe, update: int) -> float:
    """Return an update's rate: a linear warm-up, and optionally a cosine decay.

    Pretraining and fine-tuning each have their own schedule. `update` counts through both.
    """
    peak = recipe.pretraining.learning_rate
    length = recipe.pretraining.updates
    if update >= length:
        update -= length
        peak = recipe.learning_rate
        length = recipe.updates
    warmup = min(1.0, (update + 1) / max(recipe.warmup_share * length, 1))
    decay = (1 + math.cos(math.pi * update / length)) / 2 if recipe.cosine_decay else 1
    return peak * warmup * decay
