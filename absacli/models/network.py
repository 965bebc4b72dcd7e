"""What the networks of all encoder methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from absacli.core.labels import POLARITIES, Schema
from absacli.core.tasks import DIMENSIONS, Task

RARE = -4.0
"""The logit at which a head starts when its answer is mostly no."""


class Step(NamedTuple):
    """What an `Engine` runs, and what is compiled to one graph."""

    call: Callable[..., Sequence[Tensor]]
    """A method of the network or of its heads."""
    samples: tuple[Tensor, ...]
    free_axes: tuple[int, ...]
    """For each input, how many of its first axes may have any size."""


class Network(nn.Module, ABC):
    """An encoder, and a method's heads on it."""

    heads: nn.Module
    SENTIMENT_LAYERS: tuple[str, ...] = ()
    """Those whose outputs mean something else once `sentiments` changes."""

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__()
        self.encoder, self.hidden = encoder, int(encoder.config.hidden_size)
        self.sentiments = len(DIMENSIONS if task.dimensional else POLARITIES)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def steps(self) -> dict[str, Step]: ...

    @abstractmethod
    def rehearse(self, ids: Tensor, domains: Tensor) -> None:
        """Run each layer on what these windows would bring it."""

    def inherit(self, before: Network) -> None:
        """Take over trained heads. New categories and domains come last, so old rows keep their places."""
        trained = before.heads.state_dict()
        stale = set(self.SENTIMENT_LAYERS if self.sentiments != before.sentiments else ())
        for name, weight in self.heads.state_dict().items():
            if name in trained and stale.isdisjoint(name.split(".")):
                weight[tuple(map(slice, trained[name].shape))] = trained[name]


def sample_ids() -> Tensor:
    return torch.ones(3, 7, dtype=torch.int64)
