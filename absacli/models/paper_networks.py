"""The papers' encoders: BERT-CLF, Hier-GCN, and the regressor of valence and arousal."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from absacli.core.labels import Schema
from absacli.core.tasks import DIMENSIONS, Task
from absacli.models.losses import binary_loss, padded, sentiment_loss
from absacli.models.network import RARE, Network, Step, sample_ids
from absacli.models.targets import Example, Sentiment
from absacli.runtime.engine import MENTIONED, Floats

GRAPH_POLARITIES = 3
"""Hier-GCN has no graph for `conflict`."""


class PaperNetwork(Network):
    """One step, from a window's tokens to the answer for all of it."""

    heads: nn.ModuleDict

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__(encoder, schema, task)
        self.categories, self.dropout = len(schema.categories), nn.Dropout(0.1)

    @abstractmethod
    def loss(self, batch: Sequence[Example]) -> Tensor: ...

    def steps(self) -> dict[str, Step]:
        return {"scan": Step(self.forward, (sample_ids(),), (2,))}

    def rehearse(self, ids: Tensor, domains: Tensor) -> None:
        self(ids)

    def _tokens(self, ids: Tensor, mask: Tensor | None) -> Tensor:
        embedded = self.encoder.get_input_embeddings()(ids).float()  # a compiled table is in fp16
        tokens: Tensor = self.encoder(inputs_embeds=embedded, attention_mask=mask)[0]
        return tokens

    def _sentence(self, tokens: Tensor) -> Tensor:
        pooled: Tensor = self.dropout(self.heads["pooler"](tokens[:, 0]).tanh())
        return pooled


class Classifier(PaperNetwork):
    """An output for each category, or for each category and polarity."""

    SENTIMENT_LAYERS = ("output",)

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__(encoder, schema, task)
        self.sentiments = self.sentiments if "polarity" in task.elements else 1
        output = nn.Linear(self.hidden, self.categories * self.sentiments)
        nn.init.constant_(output.bias, RARE)
        self.heads = nn.ModuleDict({"pooler": nn.Linear(self.hidden, self.hidden), "output": output})

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> tuple[Tensor]:
        logits = self.heads["output"](self._sentence(self._tokens(ids, mask)))
        return (logits.float().unflatten(-1, (-1, self.sentiments)),)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        (logits,) = self(*padded(batch, self.device))
        gold, weights = np.zeros(logits.shape, np.float32), _known(batch, logits)
        for row, example in enumerate(batch):
            for category, polarity in _mentioned(example):
                if polarity is None and self.sentiments > 1:
                    weights[row, category] = 0
                else:
                    gold[row, category, polarity or 0] = 1
        return binary_loss(logits, gold, weights)


class CategoryGraphs(nn.Module):
    """How categories go together, and a detector for each. The first graph ignores polarity."""

    def __init__(self, categories: int, hidden: int) -> None:
        super().__init__()
        self.graphs = nn.Parameter(torch.eye(categories).repeat(1 + GRAPH_POLARITIES, 1, 1), False)
        self.weight = nn.Parameter(torch.randn(categories, hidden) * 0.02)
        self.bias = nn.Parameter(torch.full((categories,), RARE / 2))

    def gathered(self, graph: int, states: Tensor) -> Tensor:
        return self.graphs[graph].T @ states

    def detect(self, states: Tensor) -> Tensor:
        return (states * self.weight).sum(-1) + self.bias


class HierGcn(PaperNetwork):
    """A node for each category. One convolution finds the categories, and three more their polarities."""

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__(encoder, schema, task)
        hidden = self.hidden
        self.heads = nn.ModuleDict(
            {
                "pooler": nn.Linear(hidden, hidden),
                "project": nn.Linear(hidden, hidden),
                "attention": nn.Linear(hidden, self.categories, bias=False),
                "nodes": CategoryGraphs(self.categories, hidden),
                "lower": nn.Linear(hidden, hidden),
                **{f"upper{n}": nn.Linear(2 * hidden, hidden) for n in range(GRAPH_POLARITIES)},
                "polarity": nn.Linear(hidden, self.sentiments),
            }
        )

    @property
    def nodes(self) -> CategoryGraphs:
        nodes = self.heads["nodes"]
        assert isinstance(nodes, CategoryGraphs)
        return nodes

    def count(self, examples: Sequence[Example]) -> None:
        """Set the graphs: the sentences with both categories, over those with the column's."""
        counts = np.tile(np.eye(self.categories, dtype=np.float32), (1 + GRAPH_POLARITIES, 1, 1))
        for example in examples:
            found = set(_mentioned(example))
            columns = {(0, category) for category, _ in found}
            columns |= {(1 + p, category) for category, p in found if p is not None and p < GRAPH_POLARITIES}
            for row, (graph, column) in product({category for category, _ in found}, columns):
                counts[graph, row, column] += 1
        self.nodes.graphs.copy_(torch.from_numpy(counts / counts.diagonal(0, 1, 2)[:, None]))

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        heads, nodes, tokens = self.heads, self.nodes, self._tokens(ids, mask)
        scores = heads["attention"](heads["project"](tokens).tanh()).float()
        if mask is not None:
            scores = scores.masked_fill(~mask.unsqueeze(-1), -1e4)
        states = self.dropout(scores.softmax(1).transpose(1, 2) @ tokens)
        states = heads["lower"](nodes.gathered(0, states)).relu()
        joined = torch.cat([states, self._sentence(tokens).unsqueeze(1).expand_as(states)], -1)
        views = [heads[f"upper{n}"](nodes.gathered(1 + n, joined)).tanh() for n in range(GRAPH_POLARITIES)]
        return nodes.detect(states).float(), heads["polarity"](torch.stack(views).amax(0)).float()

    def loss(self, batch: Sequence[Example]) -> Tensor:
        logits, polarities = self(*padded(batch, self.device))
        gold, answers = np.zeros(logits.shape, np.float32), defaultdict[tuple[int, ...], set[Sentiment]](set)
        for row, example in enumerate(batch):
            for category, polarity in _mentioned(example):
                gold[row, category] = 1
                if polarity is not None:
                    answers[row, category].add(polarity)
        return binary_loss(logits, gold, _known(batch, logits)) + sentiment_loss(polarities, answers)


class VaRegressor(PaperNetwork):
    """Reads a text with one term after it."""

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__(encoder, schema, task)
        wide, narrow = self.hidden, self.hidden // 2
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(nn.Linear(wide, narrow), nn.Tanh(), nn.Linear(narrow, 1))
                for name in DIMENSIONS
            }
        )

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> tuple[Tensor]:
        first = self.dropout(self._tokens(ids, mask)[:, 0])
        return (torch.cat([self.heads[name](first) for name in DIMENSIONS], -1).float().sigmoid() * 8 + 1,)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        (values,) = self(*padded(batch, self.device))
        gold = torch.tensor([example.topics[0][1][1] for example in batch], device=self.device)
        return nn.functional.mse_loss(values, gold, reduction="sum")


def _mentioned(example: Example) -> Iterator[tuple[int, int | None]]:
    """Each category, with its polarity."""
    for kind, (slot, sentiment) in example.topics:
        if kind == MENTIONED and slot:
            yield slot - 1, sentiment if isinstance(sentiment, int) else None


def _known(batch: Sequence[Example], logits: Tensor) -> Floats:
    weights = np.ones(logits.shape, np.float32)
    weights[[not example.knows_categories for example in batch]] = 0
    return weights
