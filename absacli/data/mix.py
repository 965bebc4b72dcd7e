"""The second paper's balancing: every group gets the same size and the same mix of categories."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from absacli.core.labels import category_key
from absacli.core.record import Record

NO_OPINION = ""
CANDIDATES = 96
PATIENCE = 60
DENSITY_WEIGHT = 0.1
"""How much equal numbers of opinions count, beside equal shares."""


def mix_labels(record: Record) -> list[str]:
    """What is balanced: each opinion's category, or without one its polarity. Having none is a kind too."""
    labels = [category_key(o.get("category") or o.get("polarity") or "?") for o in record.get("labels", ())]
    return labels or [NO_OPINION]


def balanced(groups: Sequence[Sequence[Record]], size: int | None, seed: int) -> list[list[int]]:
    """The places of the records chosen from each group. `size` may not exceed the smallest group.

    The target is each category's smallest count in any group. Without `size`, a group gets as many
    records as hold that many opinions on average.
    """
    labels = [[tuple(sorted(mix_labels(record))) for record in group] for group in groups]
    counts = [Counter(label for record in group for label in record) for group in labels]
    names = sorted(set().union(*counts))
    least = np.array([min(count[name] for count in counts) for name in names], float)
    density = sum(count.total() for count in counts) / sum(map(len, groups))
    smallest = min(map(len, groups))
    rng = np.random.default_rng(seed)
    if not least.any():  # the groups share no category, so only their sizes can be matched
        return [sorted(rng.permutation(len(group))[: size or smallest].tolist()) for group in groups]
    size = size or min(max(round(least.sum() / density), 1), smallest)
    return [_fit(group, names, least / least.sum(), density, size, rng) for group in labels]


def _fit(
    records: list[tuple[str, ...]],
    names: list[str],
    shares: NDArray[np.float64],
    density: float,
    size: int,
    rng: np.random.Generator,
) -> list[int]:
    """Start from a random sample, and swap records in and out while that brings it nearer to `shares`."""
    kinds = {kind: index for index, kind in enumerate(dict.fromkeys(records))}
    column = {name: index for index, name in enumerate(names)}
    counts = np.zeros((len(kinds), len(names)))
    for kind, index in kinds.items():
        np.add.at(counts[index], [column[name] for name in kind], 1)
    totals = counts.sum(1, keepdims=True)
    # What each kind of record adds to the sample's distance from the target.
    pulls = np.hstack([counts - totals * shares, DENSITY_WEIGHT * (totals - density)])
    kind_of = np.array([kinds[record] for record in records])
    order = rng.permutation(len(records))
    distance = np.bincount(kind_of[order[:size]], minlength=len(kinds)) @ pulls
    misses = 0
    while misses < PATIENCE and size < len(records):
        ins, outs = rng.integers(size, len(records), CANDIDATES), rng.integers(0, size, CANDIDATES)
        after_in, going = distance + pulls[kind_of[order[ins]]], pulls[kind_of[order[outs]]]
        squares = (after_in**2).sum(1)[:, None] - 2 * after_in @ going.T + (going**2).sum(1)
        best_in, best_out = divmod(int(squares.argmin()), CANDIDATES)
        if squares[best_in, best_out] < (distance @ distance) * (1 - 1e-12) - 1e-6:
            distance, misses = after_in[best_in] - going[best_out], 0
            order[[ins[best_in], outs[best_out]]] = order[[outs[best_out], ins[best_in]]]
        else:
            misses += 1
    return sorted(order[:size].tolist())
