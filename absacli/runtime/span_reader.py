"""Runs the span network over batches of windows, and gathers each record's `Reading`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from absacli.core.labels import Schema
from absacli.core.span_decoder import Cutoffs, Label, Reading, Term, log_odds
from absacli.core.spans import Span, stripped
from absacli.runtime.engine import IMPLICIT, MENTIONED, Engine, Floats, Scan
from absacli.runtime.windows import Window

MAX_CATEGORIES = 3
"""For one term."""


class Given(NamedTuple):
    """A term whose polarity is asked for. Without a span, the sentences answer for it."""

    span: Span | None
    slot: int
    kind: int


class Job(NamedTuple):
    text: str
    windows: list[Window]
    domain: int
    given: list[Given] | None = None


Piece = tuple[Job, Window]


class SpanReader:
    def __init__(self, engine: Engine, schema: Schema, floors: Cutoffs) -> None:
        self.engine = engine
        self.term_floor, self.topic_floor = log_odds(floors.term), min(astuple(floors))
        # A domain rules out the categories that were never seen in it.
        self.ruled_out = np.full((len(schema.domains), 1 + len(schema.categories)), -np.inf, np.float32)
        for row, categories in zip(self.ruled_out, schema.domains.values(), strict=True):
            row[[0, *(1 + index for index in categories or range(len(schema.categories)))]] = 0

    def start(self, jobs: Sequence[Job], pool: Executor | None = None) -> Iterator[Reading]:
        """Queue the jobs' batches. The iterator waits for their readings, in the jobs' order."""
        pieces = [(job, window) for job in jobs for window in job.windows]
        batches = _batches([len(window.ids) for _, window in pieces], self.engine.batch_tokens)
        results = (pool.map if pool else map)(self._read, ([pieces[at] for at in batch] for batch in batches))

        def readings() -> Iterator[Reading]:
            parts: dict[int, Reading] = {}
            for batch, result in zip(batches, results, strict=True):
                parts.update(zip(batch, result, strict=True))
            in_order = map(parts.pop, range(len(pieces)))
            yield from (_merged([next(in_order) for _ in job.windows]) for job in jobs)

        return readings()

    def _read(self, pieces: list[Piece]) -> list[Reading]:
        ids = np.array([window.ids for _, window in pieces], np.int64)
        domains = np.array([job.domain for job, _ in pieces], np.int64)
        scan = self.engine.scan(ids, domains)
        readings = [Reading() for _ in pieces]
        if pieces[0][0].given is None:
            self._find_terms(scan, pieces, readings)
            self._find_topics(scan, self.ruled_out[domains], readings)
        else:
            self._answer(scan, pieces, readings)
        return readings

    def _find_terms(self, scan: Scan, pieces: list[Piece], readings: list[Reading]) -> None:
        spans, places = [], []
        for row, first, extra in np.argwhere(scan.terms >= self.term_floor).tolist():
            job, window = pieces[row]
            if first in window.own and (place := _term_span(job.text, window, first, first + extra)):
                spans.append((row, first, first + extra))
                places.append(place)
        if not spans:
            return
        slots, polarities = self._label(scan, spans)
        slots = slots + self.ruled_out[[pieces[row][0].domain for row, _, _ in spans]]
        ranks = 1 + np.argsort(-slots[:, 1:], axis=1, kind="stable")[:, :MAX_CATEGORIES]
        for at, (row, first, last) in enumerate(spans):
            labels = [
                _label(slot, _sigmoid(slots[at, slot]), polarities[at, slot])
                for slot in ranks[at].tolist()
                if slots[at, slot] > -np.inf
            ]
            chance = _sigmoid(scan.terms[row, first, last - first])
            readings[row].terms.append(Term(*places[at], chance, _label(0, 1.0, polarities[at, 0]), labels))

    def _find_topics(self, scan: Scan, ruled_out: Floats, readings: list[Reading]) -> None:
        likely = scan.topics + ruled_out[:, :, None] >= log_odds(self.topic_floor)
        for row, slot, kind in np.argwhere(likely).tolist():
            found = readings[row].implicit if kind == IMPLICIT else readings[row].mentioned
            found.append(_topic(scan, row, slot, kind))

    def _answer(self, scan: Scan, pieces: list[Piece], readings: list[Reading]) -> None:
        spans, places = [], []
        for row, (job, window) in enumerate(pieces):
            low, high = window.offsets[window.own[0]][0], window.offsets[window.own[-1]][1]
            for place, (span, slot, kind) in enumerate(job.given or ()):
                if span is None:
                    readings[row].given[place] = _topic(scan, row, slot, kind)
                elif span[0] < high and low < span[1]:
                    if tokens := window.tokens_of(span):
                        spans.append((row, *tokens))
                        places.append((place, slot))
                    else:  # the tokenizer dropped it, or a neighbour has its start and will outrank this
                        readings[row].given[place] = _topic(scan, row, slot, MENTIONED)
        if spans:
            _, polarities = self._label(scan, spans)
            for at, (place, slot) in enumerate(places):
                readings[spans[at][0]].given[place] = _label(slot, 1.0, polarities[at, slot])

    def _label(self, scan: Scan, spans: list[tuple[int, int, int]]) -> tuple[Floats, Floats]:
        rows, firsts, lasts = np.array(spans, np.int64).T
        return self.engine.label(scan.firsts[rows, firsts], scan.lasts[rows, lasts], lasts - firsts + 1)


def _batches(lengths: Sequence[int], tokens: int) -> list[list[int]]:
    """Only windows of equal length share a batch: no padding to pay for, and none to change a result."""
    by_length = defaultdict(list)
    for place, length in enumerate(lengths):
        by_length[length].append(place)
    batches = []
    for length, places in sorted(by_length.items(), reverse=True):
        count = -(-len(places) // max(1, tokens // length))
        batches += [places[start::count] for start in range(count)]
    return batches


def _term_span(text: str, window: Window, first: int, last: int) -> Span | None:
    """A token may bring a space or a comma with it, which is no part of a term."""
    start, end = stripped(text, window.offsets[first][0], window.offsets[last][1])
    start, end = stripped(text, start, end, " ,;:!?，、；：！？。")
    return (start, end) if start < end else None


def _topic(scan: Scan, row: int, slot: int, kind: int) -> Label:
    return _label(slot, _sigmoid(scan.topics[row, slot, kind]), scan.topic_polarities[row, slot, kind])


def _label(slot: int, chance: float, polarity_logits: Floats) -> Label:
    logits: list[float] = polarity_logits.tolist()
    best = max(logits)
    share = 1 / sum(math.exp(logit - best) for logit in logits)
    return Label(slot - 1 if slot else None, chance, logits.index(best), share)


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(float(logit), -50.0)))


def _merged(parts: list[Reading]) -> Reading:
    if len(parts) == 1:
        return parts[0]
    whole = Reading()
    for part in parts:
        whole.terms += part.terms
        whole.implicit += part.implicit
        whole.mentioned += part.mentioned
        for place, label in part.given.items():
            if place not in whole.given or label.chance > whole.given[place].chance:
                whole.given[place] = label
    return whole
