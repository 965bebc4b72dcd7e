"""Precision, recall and F1; continuous F1; RMSE and Pearson's r.

A score is per-record statistics plus a function of their sum. Records with equal statistics are
interchangeable, so a histogram of them is all that is kept, and resampling costs next to nothing.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from absacli.core.record import Opinion, Record
from absacli.core.tasks import DIMENSIONS, Task
from absacli.evaluation.matching import Protocol, Sides, sides

RESAMPLES = 1000
_FARTHEST = math.sqrt(128)  # from (1, 1) to (9, 9)

type Stats = tuple[float, ...]
"""Matches, predictions and gold opinions. With valence and arousal, the sums of `_measured` follow."""
type Histogram = Counter[Stats]
type Sums = NDArray[np.float64]


def distance(predicted: Opinion, gold: Opinion) -> float:
    return math.dist(*([opinion[name] for name in DIMENSIONS] for opinion in (predicted, gold)))


def statistics(task: Task, both: Sides, places: Collection[int]) -> list[Stats]:
    """Those of the record at each of `places`."""
    hits = both.predicted.keys() & both.gold.keys()
    tallies = (Counter(map(itemgetter(0), items)) for items in (hits, *both))
    counts: list[Stats] = list(zip(*(map(tally.get, places, repeat(0)) for tally in tallies), strict=True))
    if not task.dimensional:
        return counts
    sums = {place: [0.0] * (_width(task) - 3) for place in places}
    for item, gold in both.gold.items():
        if item in hits:
            more = _measured(task, both.predicted[item], gold)
            sums[item[0]] = [a + b for a, b in zip(sums[item[0]], more, strict=True)]
    return [(*count, *sums[place]) for count, place in zip(counts, places, strict=True)]


def nothing(task: Task) -> Stats:
    return (0,) * _width(task)


def measures(task: Task, histogram: Histogram) -> dict[str, float]:
    """One that is not defined, as over no opinions, is NaN."""
    kinds, times = _arrays(histogram)
    sums = times @ kinds
    tp, predicted, gold = map(int, sums[:3])
    if task.measure == "rmse":
        moments = zip(DIMENSIONS, sums[4:].reshape(2, 5), strict=True)
        correlations = {f"pearson_{name}": _pearson(gold, *each) for name, each in moments}
        return {"rmse": float(value(task, sums)), **correlations, "terms": gold}
    credit, unearned = float(sums[3 if task.dimensional else 0]), 0.0 if predicted + gold else math.nan
    return {
        "precision": credit / predicted if predicted else unearned,
        "recall": credit / gold if gold else unearned,
        "f1": float(value(task, sums)),
        "tp": tp,
        "fp": predicted - tp,
        "fn": gold - tp,
    }


def value(task: Task, sums: Sums) -> Sums:
    """The headline measure of each row of summed statistics."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if task.measure == "rmse":
            return np.sqrt(np.maximum(sums[..., 3], 0) / sums[..., 2])
        return 2 * sums[..., 3 if task.dimensional else 0] / (sums[..., 1] + sums[..., 2])


def interval(task: Task, histogram: Histogram) -> list[float] | None:
    """The 95% bootstrap interval of the headline measure, over records."""
    kinds, times = _arrays(histogram)
    rng, shares = np.random.default_rng(0), times / times.sum()
    draws = [rng.multinomial(times.sum(), shares, size) @ kinds for size in _portions(RESAMPLES, len(kinds))]
    values = value(task, np.concatenate(draws))
    if not (values := values[~np.isnan(values)]).size:
        return None
    return [round(float(bound), 4) for bound in np.percentile(values, [2.5, 97.5])]


def paired_p(task: Task, ours: Sums, theirs: Sums, trials: int = 10_000) -> float:
    """How often swapping two systems' answers on a random half of the records leaves as wide a gap."""
    kinds, times = np.unique(theirs - ours, axis=0, return_counts=True)
    rng, first, second = np.random.default_rng(0), ours.sum(axis=0), theirs.sum(axis=0)
    gap, as_wide = abs(value(task, first) - value(task, second)), 0
    for size in _portions(trials, len(kinds)):
        moved = rng.binomial(times, 0.5, (size, len(times))) @ kinds
        as_wide += int((~(abs(value(task, first + moved) - value(task, second - moved)) < gap - 1e-9)).sum())
    return (as_wide + 1) / (trials + 1)


def headline(records: Sequence[Record], task: Task) -> float:
    """F1 or RMSE, by the default protocol; 0 where there is no opinion at all."""
    (both,) = sides(records, [task], Protocol())
    histogram = Counter([nothing(task), *statistics(task, both, range(len(records)))])
    return float(np.nan_to_num(measures(task, histogram)[task.measure]))


def _width(task: Task) -> int:
    return 14 if task.measure == "rmse" else 4 if task.dimensional else 3


def _measured(task: Task, predicted: Opinion, gold: Opinion) -> list[float]:
    """A match's credit; or its squared error, and each dimension's moments about the scale's middle."""
    if not task.given_terms:
        return [1 - distance(predicted, gold) / _FARTHEST]
    pairs = [(predicted[name] - 5, gold[name] - 5) for name in DIMENSIONS]
    return [distance(predicted, gold) ** 2, *(each for x, y in pairs for each in (x, y, x * x, y * y, x * y))]


def _pearson(count: int, x: float, y: float, xx: float, yy: float, xy: float) -> float:
    spreads = count * xx - x * x, count * yy - y * y
    if min(spreads) <= 1e-9 * count**2:  # one side is constant
        return math.nan
    return float(np.clip((count * xy - x * y) / math.sqrt(math.prod(spreads)), -1, 1))


def _arrays(histogram: Histogram) -> tuple[Sums, NDArray[np.int64]]:
    kinds, times = zip(*sorted(histogram.items()), strict=True)
    return np.array(kinds, float), np.array(times)


def _portions(draws: int, width: int) -> Iterator[int]:
    """So many at a time that they fit in a few megabytes."""
    size = max(500_000 // width, 1)
    return (min(size, draws - done) for done in range(0, draws, size))
