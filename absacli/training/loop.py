"""The one training loop: batching, schedule, early stopping and checkpoints."""

import ctypes
import logging
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

import jsonlines
import torch
from torch import Tensor, nn

from absacli.core.errors import AbsaError
from absacli.runtime.folder import LOG, REFIT_LOG
from absacli.training.checkpoint import Checkpoint, State

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 300

type Progress = Callable[[float, str], None]
"""Takes the share of the run that is done, and a description."""


class Method[Item](Protocol):
    """What the loop needs of a method."""

    @property
    def network(self) -> nn.Module: ...

    def optimizer(self) -> torch.optim.Optimizer:
        """With each group at its peak rate."""

    def examples(self, rng: random.Random) -> list[Item]:
        """One epoch's."""

    def length(self, example: Item) -> int: ...

    def loss(self, batch: Sequence[Item]) -> Tensor:
        """Summed over the batch."""

    def evaluate(self) -> float:
        """The dev score."""


@dataclass(frozen=True)
class Plan:
    epochs: int
    batch_size: int
    patience: int
    grace: int
    """The epochs before patience starts to run."""
    warm_up: float
    measure: str
    seed: int
    bf16: bool
    run: str
    """Names the data and settings, so that only the same run resumes a checkpoint."""
    score_start: bool = False
    """The starting weights compete for best too."""
    slack: float = 0.0
    """How far below the highest dev score a later epoch may be, and still be kept."""
    constant_rate: bool = False
    """Else it rises at first, and then falls to nothing."""
    keep_end: bool = False
    """A refit follows, and must not have to repeat this run."""
    refit: bool = False
    """There is no dev set, and the last epoch is kept."""


def adamw(groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)


class Loop[Item]:
    def __init__(self, method: Method[Item], plan: Plan, work: Path, progress: Progress | None) -> None:
        self.method, self.plan, self.work, self.progress = method, plan, work, progress
        self.optimizer = method.optimizer()
        self.peaks = [group["lr"] for group in self.optimizer.param_groups]
        self.weights: dict[str, Tensor] = {
            n: w for n, w in method.network.named_parameters() if w.requires_grad
        }
        name = "refit" if plan.refit else "checkpoint"
        self.checkpoint = Checkpoint(work / f"{name}.safetensors", plan.run, self.weights, self.optimizer)

    def fit(self) -> State:
        """Train, and leave the network with its best epoch's weights."""
        _keep_freed_memory()
        state = self.checkpoint.resume()
        if self.plan.score_start and state.best_score is None:
            log.info("before training: dev %s %.3f", self.plan.measure.upper(), self._evaluate(state))
        saved, save_seconds = time.monotonic(), 0.0
        while state.epoch < self.plan.epochs and not self._stalled(state):
            for at_end in self._epoch(state):
                if state.epoch == self.plan.epochs:
                    continue
                # A large model's checkpoint takes seconds, which short epochs should not pay each time.
                if time.monotonic() - saved > (20 * save_seconds if at_end else CHECKPOINT_SECONDS):
                    started = time.monotonic()
                    self.checkpoint.save(state)
                    saved = time.monotonic()
                    save_seconds = saved - started
        if self.plan.keep_end:
            self.checkpoint.save(state)
        self._write_log(state)
        self.checkpoint.restore_best()
        self.method.network.eval()
        return state

    def _epoch(self, state: State) -> Iterator[bool]:
        """Yields wherever a checkpoint could be saved: False after a step, True at the end."""
        plan, rng = self.plan, random.Random(f"{self.plan.seed}/{state.epoch}")
        started = time.monotonic() - state.seconds
        examples = self.method.examples(rng)
        batches = length_batches(examples, self.method.length, plan.batch_size, rng)
        self.method.network.train()
        while state.step < len(batches):
            done = (state.epoch + (state.step + 0.5) / len(batches)) / plan.epochs
            # Seeding each step makes a resumed run the same as an unbroken one.
            torch.manual_seed(hash((plan.seed, state.epoch, state.step)))
            share = done / plan.warm_up if done < plan.warm_up else (1 - done) / (1 - plan.warm_up)
            state.loss += self._step(batches[state.step], 1 if plan.constant_rate else share)
            state.step, state.seconds = state.step + 1, time.monotonic() - started
            if self.progress:
                self.progress(done, f"epoch {state.epoch + 1}/{plan.epochs}")
            yield False
        loss, seconds = state.loss / len(examples), state.seconds
        state.epoch, state.step, state.loss, state.seconds = state.epoch + 1, 0, 0.0, 0.0
        scores = {} if plan.refit else {plan.measure: self._evaluate(state)}
        state.history.append(
            {
                "epoch": state.epoch,
                "loss": round(loss, 4),
                **{f"dev_{measure}": round(score, 4) for measure, score in scores.items()},
                "examples": len(examples),
                "seconds": round(seconds, 2),
            }
        )
        self._write_log(state)
        yield True
        left = timedelta(seconds=round((time.monotonic() - started) * (plan.epochs - state.epoch)))
        dev = "".join(f", dev {measure.upper()} {score:.3f}" for measure, score in scores.items())
        log.info("epoch %d/%d: loss %.3f%s, %s left", state.epoch, plan.epochs, loss, dev, left)

    def _step(self, batch: Sequence[Item], rate_share: float) -> float:
        for group, peak in zip(self.optimizer.param_groups, self.peaks, strict=True):
            group["lr"] = peak * rate_share
        weights = list(self.weights.values())
        with torch.autocast(weights[0].device.type, torch.bfloat16, enabled=self.plan.bf16):
            loss = self.method.loss(batch)
        (loss / self.plan.batch_size).backward()
        norm = nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        if not (loss.isfinite() and norm.isfinite()):
            self.checkpoint.path.unlink(missing_ok=True)  # resuming would only meet it again
            raise AbsaError(
                "the loss became NaN or infinite, so no model was written", "Lower --learning-rate."
            )
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _evaluate(self, state: State) -> float:
        self.method.network.eval()
        score = self.method.evaluate()
        sign = -1 if self.plan.measure == "rmse" else 1
        if state.bar is None or sign * score >= state.bar:
            # The starting weights are only given up for better ones.
            bar = sign * score - (self.plan.slack if state.epoch else 0)
            state.bar = bar if state.bar is None else max(bar, state.bar)
            state.best_epoch, state.best_score = state.epoch, score
            self.checkpoint.keep_as_best()
        return score

    def _stalled(self, state: State) -> bool:
        return 0 < self.plan.patience <= state.epoch - max(state.best_epoch, self.plan.grace)

    def _write_log(self, state: State) -> None:
        with jsonlines.open(self.work / (REFIT_LOG if self.plan.refit else LOG), "w") as writer:
            writer.write_all(state.history)


def length_batches[Item](
    examples: Sequence[Item], length: Callable[[Item], int], size: int, rng: random.Random
) -> list[list[Item]]:
    """Batches of like length and equal work, with `size` examples on average, in random order."""
    budget = size * sum(map(length, examples)) / len(examples)
    batches: list[list[Item]] = [[]]
    for example in sorted(examples, key=lambda example: length(example) + rng.random()):
        if batches[-1] and (len(batches[-1]) + 0.5) * length(example) > budget:
            batches.append([])
        batches[-1].append(example)
    rng.shuffle(batches)
    return batches


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and each step would then fault them in again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_threshold, 2**25)
