"""Beams as a tree over one growing cache: each sees only its own tokens, so none is ever copied."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from absacli.core.search import Ask, Reply


class Layout(NamedTuple):
    """One step's new tokens. They are packed for the linear layers, and padded to lanes for attention."""

    tokens: Tensor
    positions: Tensor
    lanes: Tensor
    columns: Tensor
    """Each token's place among its lane's new ones."""
    mask: Tensor
    """Lane, new token, cached or new token: 0 where one sees the other."""
    lasts: Tensor
    """Each ask's last token."""
    pasts: list[list[int]]


def lay_out(asks: Sequence[Ask], lanes: Sequence[int], cached: int, like: Tensor, shared: int = 0) -> Layout:
    """Each ask goes to its lane, which holds `cached` tokens. All see the first `shared` of those."""
    used = [0] * (max(lanes) + 1)
    rows, pasts = list[tuple[int, int, int, int]](), []
    for ask, lane in zip(asks, lanes, strict=True):
        start, position = used[lane], shared + len(ask.past)
        used[lane] += len(ask.tokens)
        rows += [(token, position + at, lane, start + at) for at, token in enumerate(ask.tokens)]
        pasts.append([*ask.past, *range(cached + start, cached + used[lane])])
    width = max(used)
    sees = np.zeros((len(used), width, cached + width), bool)
    sees[:, :, :shared] = True
    sees[:, range(width), range(cached, cached + width)] = True  # padding too: an empty row would give NaN
    for ask, lane, past in zip(asks, lanes, pasts, strict=True):
        first, count = past[len(ask.past)], len(ask.tokens)
        block = sees[lane, first - cached : first - cached + count]
        block[:, ask.past] = True
        block[:, first : first + count] = np.tri(count, dtype=bool)
    mask = like.new_zeros(sees.shape).masked_fill_(torch.from_numpy(~sees).to(like.device), -torch.inf)
    tokens, positions, placed, columns = torch.tensor(rows, device=like.device).T
    lasts = torch.tensor([len(ask.tokens) for ask in asks], device=like.device).cumsum(0) - 1
    return Layout(tokens, positions, placed, columns, mask, lasts, pasts)


def replies(
    hidden: Tensor, head: Tensor, bias: Tensor | None, asks: Sequence[Ask], layout: Layout, count: int
) -> list[Reply]:
    """Multiplies only the rows of the output matrix `head` that some ask allows."""
    choices = [ask.allowed for ask in asks if ask.allowed]
    tokens: Sequence[int] = range(len(head))
    if choices:
        tokens = sorted(set[int]().union(*choices))
        chosen = torch.tensor(tokens, device=head.device)
        head, bias = head[chosen], None if bias is None else bias[chosen]
    logits = torch.nn.functional.linear(hidden.to(head.dtype), head, bias).float()
    if choices:
        column = {token: at for at, token in enumerate(tokens)}
        barred = np.ones(logits.shape, bool)
        for row, allowed in zip(barred, choices, strict=True):
            row[[column[token] for token in allowed]] = False
        logits.masked_fill_(torch.from_numpy(barred).to(head.device), -torch.inf)
    scores, places = logits.log_softmax(-1).topk(min(count, len(tokens)))
    if scores.isnan().any():
        raise FloatingPointError
    return [
        Reply(past, [(tokens[at], score) for at, score in zip(row, values, strict=True) if score > -np.inf])
        for past, row, values in zip(layout.pasts, places.tolist(), scores.tolist(), strict=True)
    ]
