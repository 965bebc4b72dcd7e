"""The span method's loss. What is not annotated is masked, so partly labelled data teaches its part."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from absacli.core.labels import Schema
from absacli.core.readings import log_odds
from absacli.core.spans import Span
from absacli.core.tasks import Task
from absacli.models.losses import binary_loss, choice_loss, like, padded, sentiment_loss
from absacli.models.span_network import SpanNetwork
from absacli.models.targets import Answer, Example, Sentiment
from absacli.runtime.engine import IMPLICIT, MENTIONED, NO_TOKEN
from absacli.runtime.span_reader import PAIRED_FROM
from absacli.runtime.windows import MAX_WIDTH

NO_DOMAIN_SHARE = 0.2
"""How often a window's domain is hidden, so that the model also works when it is told none."""
MENTIONED_WEIGHT = 0.5
RANKING_WEIGHT = 0.5
GUESSES = 4
"""The most predicted terms, and opinion terms, that a window's pairs are trained with."""

Gold = defaultdict[tuple[int, ...], set[Sentiment]]


class SpanLoss:
    def __init__(self, network: SpanNetwork, schema: Schema, task: Task) -> None:
        self.network = network
        # A question that the task never asks has only "yes" for an answer. Taught that, the encoder
        # takes hundreds of steps to learn anything else.
        self.finds_terms = task.finds_terms
        self.mentioned_weight = 0 if task.given_terms else MENTIONED_WEIGHT
        self.in_domain = np.zeros((len(schema.domains), 1 + len(schema.categories)), np.float32)
        for row, categories in zip(self.in_domain, schema.domains.values(), strict=True):
            row[[1 + index for index in categories]] = 1

    def __call__(self, batch: Sequence[Example]) -> Tensor:
        """Summed over the batch, so that a window counts the same in a batch of any size."""
        device = self.network.device
        ids, mask = padded(batch, device)
        domains = torch.tensor([example.domain for example in batch])
        domains *= torch.rand(len(batch)) >= NO_DOMAIN_SHARE
        terms, firsts, lasts, topics, sentiments, *paired = self.network(ids, domains.to(device), mask)
        loss = self._topic_loss(topics, sentiments, batch)
        if self.finds_terms:
            loss = loss + _piece_loss(terms, batch, "term")
        if spans := [(row, *tokens) for row, example in enumerate(batch) for tokens in example.terms]:
            rows, first, last = torch.tensor(spans, device=device).T
            labels = self.network.heads.label(firsts[rows, first], lasts[rows, last], last - first + 1)
            loss = loss + self._label_loss(
                *labels, [(e, answers) for e in batch for answers in e.terms.values()]
            )
        for opinions in paired:
            loss = loss + _piece_loss(opinions, batch, "opinion")
            loss = loss + self._pair_loss(firsts, lasts, _guesses(terms), _guesses(opinions), batch)
        return loss

    def _pair_loss(
        self,
        firsts: Tensor,
        lasts: Tensor,
        terms: list[list[Span]],
        words: list[list[Span]],
        batch: Sequence[Example],
    ) -> Tensor | float:
        """The network's own false spans are tried too, as they will be in prediction."""
        tokens, found = [], []
        for row, example in enumerate(batch):
            implicit = NO_TOKEN, len(example.ids) - 1
            tried = product(
                _sides(example, "term", example.terms, terms[row]),
                _sides(example, "opinion", example.opinions, words[row]),
            )
            for term, opinion in tried if example.knows_terms and example.knows_opinions else example.pairs:
                tokens.append((row, *(term or implicit), *(opinion or implicit)))
                found.append((example, example.pairs.get((term, opinion), [])))
        if not tokens:
            return 0.0
        links, slots, sentiments = self.network.heads.pair(
            firsts, lasts, torch.tensor(tokens, device=firsts.device)
        )
        gold = np.array([bool(answers) for _, answers in found], np.float32)
        return binary_loss(links, gold, np.ones_like(gold)) + self._label_loss(slots, sentiments, found)

    def _label_loss(
        self, slots: Tensor, sentiments: Tensor, found: list[tuple[Example, list[Answer]]]
    ) -> Tensor:
        gold, gold_sentiments = np.zeros(slots.shape, np.float32), Gold(set)
        for at, (_, answers) in enumerate(found):
            for slot, sentiment in answers:
                gold[at, slot] = slot > 0
                if sentiment is not None:
                    gold_sentiments[at, slot].add(sentiment)
        allowed = self.in_domain[[example.domain for example, _ in found]] * gold.max(1, keepdims=True)
        # Softmax learns the best category fastest; the sigmoids tell whether a second one holds too.
        ranked = slots.masked_fill(like(allowed, slots) == 0, -1e4)
        categories = choice_loss(ranked, gold) + binary_loss(slots, gold, allowed)
        return 0.5 * (categories + sentiment_loss(sentiments, gold_sentiments))

    def _topic_loss(self, topics: Tensor, sentiments: Tensor, batch: Sequence[Example]) -> Tensor:
        gold, weights = np.zeros(topics.shape, np.float32), np.zeros(topics.shape, np.float32)
        gold_sentiments = {IMPLICIT: Gold(set), MENTIONED: Gold(set)}
        for row, example in enumerate(batch):
            categories = self.in_domain[example.domain] * example.knows_categories
            weights[row, :, MENTIONED] = self.mentioned_weight * categories
            weights[row, 0, MENTIONED] = self.mentioned_weight
            if example.knows_implicit:
                weights[row, :, IMPLICIT] = categories
                weights[row, 0, IMPLICIT] = 1
            for kind, (slot, sentiment) in example.topics:
                gold[row, slot, kind] = 1
                if sentiment is not None:
                    gold_sentiments[kind][row, slot, kind].add(sentiment)
        return (
            binary_loss(topics, gold, weights)
            + 0.5 * sentiment_loss(sentiments, gold_sentiments[IMPLICIT])
            + 0.25 * sentiment_loss(sentiments, gold_sentiments[MENTIONED])
        )


def _piece_loss(logits: Tensor, batch: Sequence[Example], element: str) -> Tensor:
    gold, weights = np.zeros(logits.shape, np.float32), np.zeros(logits.shape, np.float32)
    ends = np.arange(logits.shape[1])[:, None] + np.arange(MAX_WIDTH)
    for row, example in enumerate(batch):
        is_term = element == "term"
        weights[row] = (example.knows_terms if is_term else example.knows_opinions) * (
            ends < len(example.ids)
        )
        for value, spans in (
            (0, example.doubtful[element]),
            (1, example.terms if is_term else example.opinions),
        ):
            for first, last in spans:
                if last - first < MAX_WIDTH:
                    gold[row, first, last - first] = weights[row, first, last - first] = value
    rows, firsts, extras = gold.nonzero()
    # Of overlapping spans only the likeliest is kept, so each gold one is also ranked against those.
    starts, lasts = ends[:, :1], firsts + extras
    overlapping = (starts <= lasts[:, None, None]) & (ends >= firsts[:, None, None])
    rivals = overlapping * weights[rows] * (1 - gold[rows])
    right = np.zeros_like(rivals)
    right[np.arange(len(rows)), firsts, extras] = 1
    ranked = logits[rows.tolist()].masked_fill(like(rivals + right, logits) == 0, -1e4).flatten(1)
    ranking = choice_loss(ranked, right.reshape(ranked.shape))
    return binary_loss(logits, gold, weights) + RANKING_WEIGHT * ranking


def _guesses(logits: Tensor) -> list[list[Span]]:
    values, places = logits.detach().flatten(1).topk(GUESSES)
    likely = torch.where(values >= log_odds(PAIRED_FROM), places, -1).tolist()
    return [[(at // MAX_WIDTH, sum(divmod(at, MAX_WIDTH))) for at in row if at >= 0] for row in likely]


def _sides(example: Example, element: str, gold: Collection[Span], guesses: list[Span]) -> list[Span | None]:
    false = [span for span in guesses if span[1] < len(example.ids) and span not in example.doubtful[element]]
    return [None, *dict.fromkeys((*gold, *false))]
