"""The span network: one pass over a sentence scores every span in it.

`SpanVectors` describes a span, and knows nothing of what is asked of it. Each question is a head of its
own on those vectors, so another element (an opinion term, a valence) is another head.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from absacli.core.labels import POLARITIES, Schema
from absacli.runtime.windows import MAX_WIDTH

SIZE = 256
RARE = -4.0
"""The logit at which a head starts when its answer is mostly no."""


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


class TermHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(SIZE) * 0.02)
        self.bias = nn.Parameter(torch.tensor([RARE - 1]))

    def forward(self, spans: Tensor) -> Tensor:
        return (spans * self.weight).sum(-1) + self.bias


class LabelHead(nn.Module):
    """A span's categories, and a polarity for each: a shared one, which each category may shift."""

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.category = nn.Linear(SIZE, slots)
        self.polarity = nn.Linear(SIZE, len(POLARITIES))
        self.shift = nn.Linear(SIZE, slots * len(POLARITIES), bias=False)
        nn.init.constant_(self.category.bias, RARE / 2)
        nn.init.zeros_(self.shift.weight)

    def forward(self, spans: Tensor) -> tuple[Tensor, Tensor]:
        shifts = self.shift(spans).float().unflatten(-1, (-1, len(POLARITIES)))
        return self.category(spans).float(), self.polarity(spans).float().unsqueeze(-2) + shifts


class SentenceHead(nn.Module):
    """What no span holds. Each category attends to its own words, so one sentence can praise and fault."""

    def __init__(self, hidden: int, slots: int) -> None:
        super().__init__()
        self.project = nn.Linear(hidden, SIZE)
        self.attention = nn.Linear(SIZE, slots, bias=False)
        self.implicit = nn.Linear(SIZE, slots)
        self.mentioned = nn.Linear(SIZE, slots)
        self.polarity = nn.Linear(SIZE, 2 * len(POLARITIES))
        nn.init.constant_(self.implicit.bias, RARE)
        nn.init.constant_(self.mentioned.bias, RARE)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        words = functional.gelu(self.project(tokens))
        scores = self.attention(words).float()
        if mask is not None:
            scores = scores.masked_fill(~mask.unsqueeze(-1), -1e4)
        weights = scores.softmax(1)
        topics = [(weights * head(words)).sum(1) for head in (self.implicit, self.mentioned)]
        polarities = weights.transpose(1, 2) @ self.polarity(words).float()
        return torch.stack(topics, -1), polarities.float().unflatten(-1, (2, len(POLARITIES)))


class Heads(nn.Module):
    def __init__(self, embedding: int, hidden: int, schema: Schema) -> None:
        super().__init__()
        slots = 1 + len(schema.categories)
        # Added to every token's embedding: the whole encoder hears the domain, and no token is spent on it.
        self.domains = nn.Parameter(torch.zeros(len(schema.domains), embedding))
        self.dropout = nn.Dropout(0.1)
        self.spans = SpanVectors(hidden)
        self.term = TermHead()
        self.labels = LabelHead(slots)
        self.sentence = SentenceHead(hidden, slots)

    def label(self, firsts: Tensor, lasts: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """The second, small step, for the few spans that are terms."""
        slots, polarities = self.labels(self.spans(firsts, lasts, widths))
        return slots, polarities


class SpanNetwork(nn.Module):
    def __init__(self, encoder: Any, schema: Schema) -> None:
        super().__init__()
        self.encoder = encoder
        embedding = encoder.get_input_embeddings().embedding_dim
        self.heads = Heads(embedding, encoder.config.hidden_size, schema)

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
        terms = heads.term(heads.spans(firsts.unsqueeze(2), ending, widths)).masked_fill(ends >= length, -1e4)
        return terms, firsts, lasts, *heads.sentence(tokens, mask)
