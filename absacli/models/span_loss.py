"""The span method's loss. What is not annotated is masked, so partly labelled data teaches its part."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from absacli.core.labels import POLARITIES, Schema
from absacli.models.span_network import SpanNetwork
from absacli.models.span_targets import Example
from absacli.runtime.engine import IMPLICIT, MENTIONED, Floats
from absacli.runtime.windows import MAX_WIDTH

NO_DOMAIN_SHARE = 0.2
"""How often a window's domain is hidden, so that the model also works when it is told none."""
MENTIONED_WEIGHT = 0.5


class SpanLoss:
    def __init__(self, network: SpanNetwork, schema: Schema) -> None:
        self.network = network
        self.in_domain = np.zeros((len(schema.domains), 1 + len(schema.categories)), np.float32)
        for row, categories in zip(self.in_domain, schema.domains.values(), strict=True):
            row[[1 + index for index in categories]] = 1

    def __call__(self, batch: Sequence[Example]) -> Tensor:
        """Summed over the batch, so that a window counts the same in a batch of any size."""
        device = self.network.heads.domains.device
        lengths = torch.tensor([len(example.ids) for example in batch])
        mask = torch.arange(int(lengths.max())) < lengths.unsqueeze(1)
        ids = torch.zeros(mask.shape, dtype=torch.int64)
        ids[mask] = torch.tensor([token for example in batch for token in example.ids])
        domains = torch.tensor([example.domain for example in batch])
        domains *= torch.rand(len(batch)) >= NO_DOMAIN_SHARE
        terms, firsts, lasts, topics, polarities = self.network(
            ids.to(device), domains.to(device), mask.to(device)
        )
        return (
            _term_loss(terms, batch)
            + self._label_loss(firsts, lasts, batch)
            + self._topic_loss(topics, polarities, batch)
        )

    def _label_loss(self, firsts: Tensor, lasts: Tensor, batch: Sequence[Example]) -> Tensor | float:
        spans = [(row, *tokens) for row, example in enumerate(batch) for tokens in example.terms]
        if not spans:
            return 0.0
        rows, first, last = torch.tensor(spans, device=firsts.device).T
        slots, polarities = self.network.heads.label(firsts[rows, first], lasts[rows, last], last - first + 1)
        gold, gold_polarities = np.zeros(slots.shape, np.float32), np.zeros(polarities.shape, np.float32)
        for at, (row, *tokens) in enumerate(spans):
            for slot, polarity in batch[row].terms[tokens[0], tokens[1]]:
                gold[at, slot] = slot > 0
                if polarity is not None:
                    gold_polarities[at, slot, polarity] = 1
        allowed = self.in_domain[[batch[row].domain for row, _, _ in spans]] * gold.max(1, keepdims=True)
        # Softmax learns the best category fastest; the sigmoids tell whether a second one holds too.
        ranked = slots.masked_fill(_like(allowed, slots) == 0, -1e4)
        return (
            0.5 * _choice_loss(ranked, gold)
            + 0.5 * _binary_loss(slots, gold, allowed)
            + 0.5 * _choice_loss(polarities, gold_polarities)
        )

    def _topic_loss(self, topics: Tensor, polarities: Tensor, batch: Sequence[Example]) -> Tensor:
        gold, weights = np.zeros(topics.shape, np.float32), np.zeros(topics.shape, np.float32)
        gold_polarities = np.zeros((*topics.shape, len(POLARITIES)), np.float32)
        for row, example in enumerate(batch):
            categories = self.in_domain[example.domain] * example.knows_categories
            weights[row, :, MENTIONED] = MENTIONED_WEIGHT * categories
            weights[row, 0, MENTIONED] = MENTIONED_WEIGHT
            if example.knows_implicit:
                weights[row, :, IMPLICIT] = categories
                weights[row, 0, IMPLICIT] = 1
            for kind, (slot, polarity) in example.topics:
                gold[row, slot, kind] = 1
                if polarity is not None:
                    gold_polarities[row, slot, kind, polarity] = 1
        return (
            _binary_loss(topics, gold, weights)
            + 0.5 * _choice_loss(polarities[:, :, IMPLICIT], gold_polarities[:, :, IMPLICIT])
            + 0.25 * _choice_loss(polarities[:, :, MENTIONED], gold_polarities[:, :, MENTIONED])
        )


def _term_loss(terms: Tensor, batch: Sequence[Example]) -> Tensor:
    gold, weights = np.zeros(terms.shape, np.float32), np.zeros(terms.shape, np.float32)
    ends = np.arange(terms.shape[1])[:, None] + np.arange(MAX_WIDTH)
    for row, example in enumerate(batch):
        weights[row] = example.knows_terms * (ends < len(example.ids))
        for value, spans in ((0, example.doubtful), (1, example.terms)):
            for first, last in spans:
                if last - first < MAX_WIDTH:
                    gold[row, first, last - first] = weights[row, first, last - first] = value
    return _binary_loss(terms, gold, weights)


def _binary_loss(logits: Tensor, gold: Floats, weights: Floats) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits.float(), _like(gold, logits), _like(weights, logits), reduction="sum"
    )


def _choice_loss(logits: Tensor, gold: Floats) -> Tensor:
    """Cross-entropy over the last axis, shared among several right answers, and zero where there is none."""
    shares = gold / np.maximum(gold.sum(-1, keepdims=True), 1)
    return -(_like(shares, logits) * logits.float().log_softmax(-1)).sum()


def _like(values: Floats, logits: Tensor) -> Tensor:
    return torch.from_numpy(values).to(logits.device)
