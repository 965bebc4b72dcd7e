"""Runs an encoder over batches of windows, and gathers each record's `Reading`."""

import math
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import astuple, dataclass, field
from typing import NamedTuple

import numpy as np

from absacli.core.readings import FLOOR, Label, Reading, on_scale
from absacli.core.spans import Span
from absacli.core.tasks import DIMENSIONS
from absacli.runtime.engine import Engine, Floats, Ints, equal_batches
from absacli.runtime.folder import Card
from absacli.runtime.windows import Window


class Given(NamedTuple):
    """A term whose sentiment is asked for. Without a span, the sentences answer for it."""

    span: Span | None
    slot: int
    kind: int


class Job(NamedTuple):
    text: str
    windows: list[Window]
    domain: int
    given: list[Given] | None = None
    paired: bool = False
    cued: bool = False
    """Each finding is to get a `Cue`."""


type Part = tuple[Job, Window]

REMEMBERED = 4096
"""How many of the latest sentences are not read again if they come back."""


@dataclass(slots=True)
class _Kept:
    """A window's reading, and where in its text the window stood."""

    start: int
    reading: Reading = field(default_factory=Reading)


class Reader(ABC):
    def __init__(self, engine: Engine, card: Card) -> None:
        self.engine, self.card, schema = engine, card, card.schema
        self.floor = min(FLOOR, *astuple(card.cutoffs))
        self._recent = OrderedDict[Hashable, _Kept]()
        # A domain rules out the categories that were never seen in it.
        self.ruled_out = np.full((len(schema.domains), 1 + len(schema.categories)), -np.inf, np.float32)
        for row, categories in zip(self.ruled_out, schema.domains.values(), strict=True):
            row[[0, *(1 + index for index in categories or range(len(schema.categories)))]] = 0

    @abstractmethod
    def read(self, ids: Ints, domains: Ints, parts: list[Part], readings: list[Reading]) -> None:
        """Fill in the reading of each window of one batch."""

    def start(self, jobs: Sequence[Job], pool: Executor | None = None) -> Iterator[Reading]:
        """Queue the jobs' batches. The iterator waits for their readings, in the jobs' order.

        Use up one call's iterator before the next one's, which may repeat its sentences.
        """
        parts: list[Part] = []
        fresh: list[_Kept] = []

        def kept(job: Job, window: Window) -> _Kept:
            key = _key(job, window)
            if key not in self._recent:
                parts.append((job, window))
                fresh.append(_Kept(window.start))
                if key is None:
                    return fresh[-1]
                self._recent[key] = fresh[-1]
            self._recent.move_to_end(key)
            return self._recent[key]

        needed = [[(kept(job, window), window.start) for window in job.windows] for job in jobs]
        while len(self._recent) > REMEMBERED:
            self._recent.popitem(last=False)
        batches = equal_batches([len(window.ids) for _, window in parts], self.engine.batch_tokens)
        results = (pool.map if pool else map)(self._batch, ([parts[at] for at in batch] for batch in batches))

        def readings() -> Iterator[Reading]:
            for batch, result in zip(batches, results, strict=True):
                for at, reading in zip(batch, result, strict=True):
                    fresh[at].reading = reading
            for windows in needed:
                yield _merged([each.reading.moved(start - each.start) for each, start in windows])

        return readings()

    def _batch(self, parts: list[Part]) -> list[Reading]:
        ids = np.array([window.ids for _, window in parts], np.int64)
        readings = [Reading() for _ in parts]
        self.read(ids, np.array([job.domain for job, _ in parts], np.int64), parts, readings)
        return readings


def label_of(slot: int, chance: float, sentiment: Floats) -> Label:
    values: list[float] = sentiment.tolist()
    category = slot - 1 if slot else None
    if len(values) == len(DIMENSIONS):
        return Label(category, chance, dimensions=tuple(map(on_scale, values)))
    best = max(values)
    return Label(category, chance, values.index(best), 1 / sum(math.exp(value - best) for value in values))


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(float(logit), -50.0)))


def _key(job: Job, window: Window) -> Hashable:
    """All that a sentence's reading depends on, or None if it depends on more than the sentence."""
    if job.given is None and window.sentence:
        return window.sentence, job.domain, job.paired, job.cued
    return None


def _merged(parts: list[Reading]) -> Reading:
    if len(parts) == 1:
        return parts[0]
    whole = Reading()
    for part in parts:
        whole.terms += part.terms
        whole.pairs += part.pairs
        whole.implicit += part.implicit
        whole.mentioned += part.mentioned
        for place, label in part.given.items():
            if place not in whole.given or label.chance > whole.given[place].chance:
                whole.given[place] = label
    return whole
