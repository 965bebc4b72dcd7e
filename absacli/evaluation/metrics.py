"""Micro precision, recall and F1.

A score is per-record counts plus a function of their sum. Records with equal counts are interchangeable,
so a histogram of counts is all that is kept: memory is constant, and resampling costs nothing.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from operator import itemgetter
from typing import Any

from absacli.core.errors import DataError, UsageError
from absacli.core.labels import category_key
from absacli.core.record import FAILURES, Opinion, Record, as_records
from absacli.core.tasks import TASKS, Task, get_task, names, tasks_held_by

log = logging.getLogger(__name__)

_COLUMNS = {"term": 1, "category": 2, "polarity": 3, "opinion": 4}
SCORED = [task for task in TASKS.values() if set(task.elements) <= set(_COLUMNS)]
RESAMPLES = 1000
_CHUNK = 500

Counts = Counter[tuple[int, int, int]]
"""How many records have each number of true positives, predictions and gold opinions."""
Row = tuple[Any, ...]


@dataclass(frozen=True)
class Protocol:
    skip_empty: bool = False
    case_sensitive: bool = False
    multiset: bool = False

    def signature(self, task: Task) -> str:
        return (
            f"task:{task.name}|match:{'multiset' if self.multiset else 'set'}"
            f"|case:{'sensitive' if self.case_sensitive else 'ignored'}"
            f"|empty:{'skipped' if self.skip_empty else 'counted'}|ci:bootstrap-{RESAMPLES}"
        )


class Scorer:
    """Takes records that passed `check`. Without a task it counts for each that is still possible."""

    def __init__(self, task: str | None, protocol: Protocol) -> None:
        self.protocol = protocol
        self.asked = get_task(task) if task else None
        if self.asked and self.asked not in SCORED:
            raise UsageError(f"{self.asked.name} can't be scored", f"Choose from: {names(SCORED)}.")
        self.tasks = [self.asked] if self.asked else [task for task in SCORED if not task.given_terms]
        self.needed = {element for task in self.tasks for element in task.elements}

    def check(self, record: Record) -> None:
        labels, predictions = record.get("labels"), record.get("predictions")
        if predictions is None:
            raise DataError('the record has no "predictions"', "Pipe it through `absacli predict` first.")
        if labels is None:
            return
        needed = self.needed
        for opinion in labels + predictions:
            if not needed <= opinion.keys():
                self._narrow(labels, predictions)
                break
        if self.asked and self.asked.given_terms:
            asked, answered = ([(o["term"] or "").casefold() for o in side] for side in (labels, predictions))
            if asked != answered:
                raise DataError(
                    "asc needs one prediction for each label's term, in order",
                    "Predict with --task asc, or score with --task e2e.",
                )

    def score(self, records: Iterable[Record]) -> dict[str, Any]:
        counts = {task: Counts() for task in self.tasks}
        unlabelled, stream, failed = 0, iter(records), dict.fromkeys(FAILURES, 0)
        while chunk := list(islice(stream, _CHUNK)):
            labelled = [record for record in chunk if "labels" in record]
            unlabelled += len(chunk) - len(labelled)
            statuses = list(map(dict.get, labelled, repeat("status")))
            failed = {status: so_far + statuses.count(status) for status, so_far in failed.items()}
            for task, found in count(labelled, self.tasks, self.protocol).items():
                counts[task].update(found)
        task = self.tasks[0]
        tp, predicted, gold = totals(counts[task])
        if not gold + predicted:
            raise DataError(
                "there is nothing to score: no labelled record has an opinion",
                'Give records with "labels" and "predictions".',
            )
        if unlabelled:
            log.warning("left out %s records that have no labels", f"{unlabelled:,}")
        return {
            "task": task.name,
            "precision": tp / predicted if predicted else 0.0,
            "recall": tp / gold if gold else 0.0,
            "f1": f1(counts[task]),
            "tp": tp,
            "fp": predicted - tp,
            "fn": gold - tp,
            "records": counts[task].total(),
            **failed,
            "ci": _interval(counts[task]),
            "signature": self.protocol.signature(task),
        }

    def _narrow(self, labels: list[Opinion], predictions: list[Opinion]) -> None:
        """Give up the tasks that this record does not support."""
        shared = set(_COLUMNS).intersection(*labels, *predictions)
        if tasks := [task for task in self.tasks if task.held_by(shared)]:
            self.tasks, self.needed = tasks, {element for task in tasks for element in task.elements}
            return
        task = self.tasks[0]
        side = "predictions" if task.held_by(set(_COLUMNS).intersection(*labels)) else "labels"
        supported = tasks_held_by(shared)
        raise DataError(
            f"the {side} lack the {' and '.join(e for e in task.elements if e not in shared)} that"
            f" {task.name} needs; this record supports {names(supported)}",
            "Choose one with --task." if supported else "`absacli convert --task` keeps one task's opinions.",
        )


def score(
    records: Iterable[Mapping[str, Any]],
    task: str | None = None,
    *,
    skip_empty: bool = False,
    case_sensitive: bool = False,
    multiset: bool = False,
) -> dict[str, Any]:
    """Score each record's `predictions` against its `labels`."""
    scorer = Scorer(task, Protocol(skip_empty, case_sensitive, multiset))
    return scorer.score(as_records(records, scorer.check))


def count(records: Sequence[Record], tasks: Iterable[Task], protocol: Protocol) -> dict[Task, Counts]:
    """Set operations over all the records at once, which is several times faster than a loop over them."""
    if protocol.skip_empty:
        records = [record for record in records if record["labels"]]
    sides = [rows(records, side, protocol) for side in ("predictions", "labels")]
    counts = {}
    for task in tasks:
        predicted, gold = (_items(side, task, protocol) for side in sides)
        tallies = (Counter(map(itemgetter(0), items)) for items in (predicted & gold, predicted, gold))
        hits, guesses, truths = (map(tally.get, range(len(records)), repeat(0)) for tally in tallies)
        counts[task] = Counter(zip(hits, guesses, truths, strict=True))
    return counts


def rows(records: Sequence[Record], side: str, protocol: Protocol) -> list[Row]:
    """Each opinion as its record's place, then its elements in the form in which they are compared."""
    fold = str if protocol.case_sensitive else str.casefold
    return [
        (
            place,
            (term := opinion.get("term")) and fold(term),
            (category := opinion.get("category")) and category_key(category),
            opinion.get("polarity"),
            (words := opinion.get("opinion")) and fold(words),
        )
        for place, record in enumerate(records)
        for opinion in record[side]
    ]


def item_of(task: Task) -> "itemgetter[Any]":
    """Picks from a row what must be equal for a match."""
    return itemgetter(0, *(_COLUMNS[element] for element in task.elements))


def totals(counts: Counts) -> tuple[int, int, int]:
    tp, predicted, gold = (sum(key[column] * times for key, times in counts.items()) for column in range(3))
    return tp, predicted, gold


def f1(counts: Counts) -> float:
    tp, predicted, gold = totals(counts)
    return 2 * tp / (predicted + gold) if tp else 0.0


def _items(side: list[Row], task: Task, protocol: Protocol) -> set[Row]:
    items = map(item_of(task), side)
    if task.given_terms:  # the two sides are aligned
        return {(*item, place) for place, item in enumerate(items)}
    if protocol.multiset:
        return {(*item, copy) for item, copies in Counter(items).items() for copy in range(copies)}
    return set(items)


def _interval(counts: Counts) -> list[float]:
    """The 95% bootstrap interval of F1 over records."""
    import numpy as np

    kinds, times = (np.array(column) for column in zip(*sorted(counts.items()), strict=True))
    draws = np.random.default_rng(0).multinomial(times.sum(), times / times.sum(), RESAMPLES) @ kinds
    sizes = draws[:, 1] + draws[:, 2]
    scores = 2 * draws[sizes > 0, 0] / sizes[sizes > 0]
    return [round(float(bound), 4) for bound in np.percentile(scores, [2.5, 97.5])]
