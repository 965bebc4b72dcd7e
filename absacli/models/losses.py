"""The pieces that the encoder methods' losses are made of. Each is a sum, not a mean."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from absacli.models.targets import Example, Sentiment
from absacli.runtime.engine import Floats

type Sentiments = Mapping[tuple[int, ...], Collection[Sentiment]]
"""The right answers at each place of an output."""


def padded(batch: Sequence[Example], device: torch.device) -> tuple[Tensor, Tensor]:
    """The ids, and a mask of those that are real."""
    lengths = torch.tensor([len(example.ids) for example in batch])
    mask = torch.arange(int(lengths.max())) < lengths.unsqueeze(1)
    ids = torch.zeros(mask.shape, dtype=torch.int64)
    ids[mask] = torch.tensor([token for example in batch for token in example.ids])
    return ids.to(device), mask.to(device)


def binary_loss(logits: Tensor, gold: Floats, weights: Floats) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits.float(), like(gold, logits), like(weights, logits), reduction="sum"
    )


def choice_loss(logits: Tensor, gold: Floats) -> Tensor:
    """Cross-entropy over the last axis, shared among several right answers, and zero where there is none."""
    shares = gold / np.maximum(gold.sum(-1, keepdims=True), 1)
    return -(like(shares, logits) * logits.float().log_softmax(-1)).sum()


def sentiment_loss(outputs: Tensor, gold: Sentiments) -> Tensor | float:
    """Cross-entropy for polarities, and the Huber loss for valence and arousal."""
    rows = [(at, each, 1 / len(answers)) for at, answers in gold.items() for each in answers]
    if not rows:
        return 0.0
    places, right, shares = (torch.tensor(part, device=outputs.device) for part in zip(*rows, strict=True))
    chosen = outputs[tuple(places.T)].float()
    if right.is_floating_point():
        return (shares * functional.huber_loss(chosen, right, reduction="none").sum(-1)).sum()
    return (shares * functional.cross_entropy(chosen, right, reduction="none")).sum()


def like(values: Floats, logits: Tensor) -> Tensor:
    return torch.from_numpy(values).to(logits.device)
