"""The span network: one pass over a sentence scores every span in it.

`SpanVectors` describes a span, and knows nothing of what is asked of it. Each question is a head of its
own on those vectors.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from absacli.core.labels import NEUTRAL, Schema
from absacli.core.tasks import DIMENSIONS, Task
from absacli.models.network import RARE, Network, Step, sample_ids
from absacli.runtime.engine import NO_TOKEN
from absacli.runtime.windows import MAX_WIDTH

SIZE = 256
FAR = 15
"""Tokens between a term and an opinion term, beyond which all distances are alike."""


class SpanVectors(nn.Module):
    """A span's vector comes from its first token, last token, mean and width."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(hidden, 3 * SIZE)
        self.width = nn.Parameter(torch.zeros(MAX_WIDTH, SIZE))

    def ends(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Each token as a span's first and as its last. Running sums make any span's mean a subtraction."""
        first, last, inner = self.project(tokens).float().split(SIZE, -1)
        sums = inner.cumsum(1)
        return torch.cat([first, inner - sums], -1), torch.cat([last, sums], -1)

    def forward(self, firsts: Tensor, lasts: Tensor, widths: Tensor) -> Tensor:
        edges = firsts[..., :SIZE] + lasts[..., :SIZE]
        mean = (firsts[..., SIZE:] + lasts[..., SIZE:]) / widths.unsqueeze(-1)
        return functional.gelu(edges + mean + self.width[widths.clamp(max=MAX_WIDTH) - 1])


class YesNoHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(SIZE) * 0.02)
        self.bias = nn.Parameter(torch.tensor([RARE - 1]))

    def forward(self, spans: Tensor) -> Tensor:
        return (spans * self.weight).sum(-1) + self.bias


class LabelHead(nn.Module):
    """A span's categories, and a sentiment for each: a shared one, which each category may shift."""

    def __init__(self, slots: int, sentiments: int) -> None:
        super().__init__()
        self.category = nn.Linear(SIZE, slots)
        self.polarity = nn.Linear(SIZE, sentiments)
        self.shift = nn.Linear(SIZE, slots * sentiments, bias=False)
        nn.init.constant_(self.category.bias, RARE / 2)
        nn.init.zeros_(self.shift.weight)

    def forward(self, spans: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.polarity(spans).float().unsqueeze(-2)
        shifts = self.shift(spans).float().unflatten(-1, (-1, shared.shape[-1]))
        return self.category(spans).float(), _on_scale(shared + shifts)


class PairHead(nn.Module):
    """Whether a term and an opinion term belong together, and what they then say."""

    def __init__(self, slots: int, sentiments: int) -> None:
        super().__init__()
        self.term, self.opinion = nn.Linear(SIZE, SIZE), nn.Linear(SIZE, SIZE)
        self.join = nn.Linear(4 * SIZE, SIZE)
        self.distance = nn.Parameter(torch.zeros(2 * FAR + 4, SIZE))  # the last three: an implicit side
        self.link, self.labels = YesNoHead(), LabelHead(slots, sentiments)
        nn.init.zeros_(self.link.bias)

    def forward(self, term: Tensor, opinion: Tensor, both: Tensor, distances: Tensor) -> tuple[Tensor, ...]:
        match = (self.term(term) * self.opinion(opinion)).float()
        pairs = functional.gelu(
            self.join(torch.cat([term, opinion, both, match], -1)) + self.distance[distances]
        )
        return self.link(pairs), *self.labels(pairs)


class SentenceHead(nn.Module):
    """What no span holds. Each category attends to its own words, so one sentence can praise and fault."""

    def __init__(self, hidden: int, slots: int, sentiments: int) -> None:
        super().__init__()
        self.project = nn.Linear(hidden, SIZE)
        self.attention = nn.Linear(SIZE, slots, bias=False)
        self.implicit = nn.Linear(SIZE, slots)
        self.mentioned = nn.Linear(SIZE, slots)
        self.polarity = nn.Linear(SIZE, 2 * sentiments)
        nn.init.constant_(self.implicit.bias, RARE)
        nn.init.constant_(self.mentioned.bias, RARE)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        words = functional.gelu(self.project(tokens))
        scores = self.attention(words).float()
        if mask is not None:
            scores = scores.masked_fill(~mask.unsqueeze(-1), -1e4)
        weights = scores.softmax(1)
        # A running sum, as ONNX Runtime's plain one adds in an order that depends on the batch.
        topics = [(weights * head(words)).cumsum(1)[:, -1] for head in (self.implicit, self.mentioned)]
        sentiments = weights.transpose(1, 2) @ self.polarity(words).float()
        return torch.stack(topics, -1), _on_scale(sentiments.float().unflatten(-1, (2, -1)))


class Heads(nn.Module):
    def __init__(self, embedding: int, hidden: int, schema: Schema, sentiments: int, paired: bool) -> None:
        super().__init__()
        slots = 1 + len(schema.categories)
        # Added to every token's embedding: the whole encoder hears the domain, and no token is spent on it.
        self.domains = nn.Parameter(torch.zeros(len(schema.domains), embedding))
        self.dropout = nn.Dropout(0.1)
        self.spans = SpanVectors(hidden)
        self.term = YesNoHead()
        self.labels = LabelHead(slots, sentiments)
        self.sentence = SentenceHead(hidden, slots, sentiments)
        if paired:
            self.opinion, self.pairs = YesNoHead(), PairHead(slots, sentiments)

    def label(self, firsts: Tensor, lasts: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """A second, small step, for the few spans that are terms."""
        slots, sentiments = self.labels(self.spans(firsts, lasts, widths))
        return slots, sentiments

    def pair(self, firsts: Tensor, lasts: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        """The same for pairs. A row of `tokens` is a window, a term's ends and an opinion term's ends."""
        rows, term_first, term_last, first, last = tokens.unbind(1)

        def span(start: Tensor, end: Tensor) -> Tensor:
            start = start.clamp(min=0)  # the whole window stands for an implicit side
            vectors: Tensor = self.spans(firsts[rows, start], lasts[rows, end], end - start + 1)
            return vectors

        gaps = (first - term_last).clamp(min=0) - (term_first - last).clamp(min=0)
        implicit = (term_first == NO_TOKEN).long() + 2 * (first == NO_TOKEN).long()
        distances = FAR + torch.where(implicit > 0, FAR + implicit, gaps.clamp(-FAR, FAR))
        both = span(torch.minimum(term_first, first), torch.maximum(term_last, last))
        return tuple(self.pairs(span(term_first, term_last), span(first, last), both, distances))


class SpanNetwork(Network):
    heads: Heads
    SENTIMENT_LAYERS = ("polarity", "shift")

    def __init__(self, encoder: Any, schema: Schema, task: Task) -> None:
        super().__init__(encoder, schema, task)
        embedding, self.paired = encoder.get_input_embeddings().embedding_dim, task.paired
        self.heads = Heads(embedding, self.hidden, schema, self.sentiments, self.paired)

    def forward(self, ids: Tensor, domains: Tensor, mask: Tensor | None = None) -> tuple[Tensor, ...]:
        """The fields of a `Scan`. Only training pads, and gives a `mask`."""
        heads = self.heads
        embedded = self.encoder.get_input_embeddings()(ids).float() + heads.domains[domains].unsqueeze(1)
        tokens = heads.dropout(self.encoder(inputs_embeds=embedded, attention_mask=mask)[0])
        firsts, lasts = heads.spans.ends(tokens)
        length = ids.shape[1]
        widths = torch.arange(1, MAX_WIDTH + 1, device=ids.device)
        ends = torch.arange(length, device=ids.device).unsqueeze(1) + widths - 1
        ending = lasts.index_select(1, ends.clamp(max=length - 1).flatten()).unflatten(1, (-1, MAX_WIDTH))
        spans = heads.spans(firsts.unsqueeze(2), ending, widths)
        finders = (heads.term, heads.opinion) if self.paired else (heads.term,)
        terms, *opinions = (finder(spans).masked_fill(ends >= length, -1e4) for finder in finders)
        return terms, firsts, lasts, *heads.sentence(tokens, mask), *opinions

    def steps(self) -> dict[str, Step]:
        ids = sample_ids()
        ends = [torch.zeros(*ids.shape, 2 * SIZE) for _ in range(2)]
        steps = {
            "scan": Step(self.forward, (ids, torch.zeros_like(ids[:, 0])), (2, 1)),
            "label": Step(
                self.heads.label, (*(each[:, 0].clone() for each in ends), ids[:, 0].clone()), (1, 1, 1)
            ),
        }
        pair = Step(self.heads.pair, (*ends, torch.ones(4, 5, dtype=torch.int64)), (2, 2, 1))
        return steps | ({"pair": pair} if self.paired else {})

    def rehearse(self, ids: Tensor, domains: Tensor) -> None:
        _, firsts, lasts, *_ = self(ids, domains)
        self.heads.label(firsts, lasts, torch.ones_like(ids))
        if self.paired:  # each token with the one after it
            rows, at = torch.ones_like(ids[:, 1:]).nonzero().T
            self.heads.pair(firsts, lasts, torch.stack([rows, at, at, at + 1, at + 1], 1))

    def centre(self, dimensions: Tensor) -> None:
        """Start valence and arousal at their mean, or the first steps bend the encoder to reach it."""
        for head in self.heads.modules():
            if isinstance(head, LabelHead | SentenceHead):
                head.polarity.bias.data.view(-1, len(DIMENSIONS))[:] = dimensions - NEUTRAL["valence"]

    def inherit(self, before: Network) -> None:
        """A new category starts with the sentiment that holds whatever the category."""
        super().inherit(before)
        assert isinstance(before, SpanNetwork)
        slots, known = (each.heads.labels.category.out_features for each in (self, before))
        shifts = [head.shift for head in self.heads.modules() if isinstance(head, LabelHead)]
        for layer in (*shifts, self.heads.sentence.attention):
            rows = layer.weight.data.view(slots, -1)
            rows[known:] = rows[0]


def _on_scale(sentiments: Tensor) -> Tensor:
    """A head gives valence and arousal as distances from the middle of their scale."""
    middle: float = NEUTRAL["valence"]
    return sentiments + middle if sentiments.shape[-1] == len(DIMENSIONS) else sentiments
