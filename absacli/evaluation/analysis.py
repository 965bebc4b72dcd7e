"""The lines that `errors` prints, and their summary."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from absacli.core.errors import DataError
from absacli.core.fields import Group, Grouping
from absacli.core.labels import category_key
from absacli.core.record import OPINION_LISTS, Opinion, Record, as_records
from absacli.core.tasks import DIMENSIONS, Task
from absacli.evaluation.causes import Pair, pairs
from absacli.evaluation.gold import Gold, Source
from absacli.evaluation.matching import Protocol
from absacli.evaluation.metrics import distance
from absacli.evaluation.runs import splits_opinions
from absacli.evaluation.task_choice import NOTHING, TaskChoice

log = logging.getLogger(__name__)

_LOOK_AHEAD = 1000


def errors(
    records: Iterable[Mapping[str, Any]],
    task: str | None = None,
    *,
    gold: Iterable[Mapping[str, Any]] | None = None,
    by: str | None = None,
    **protocol: bool,
) -> Analysis:
    """Iterate over the result for each error, or call its `summary()`."""
    gold_source = None if gold is None else partial(as_records, gold)
    return Analysis(partial(as_records, records), task, Protocol(**protocol), by, gold_source)


class Tally:
    """The errors of one group."""

    def __init__(self) -> None:
        self.counts = Counter(dict.fromkeys(("errors", "tp", "fp", "fn"), 0))
        self.causes: Counter[str] = Counter()
        self.elements: Counter[str] = Counter()
        self.confusions: dict[str, Counter[tuple[str | None, str | None]]] = defaultdict(Counter)
        """For each kind of label: how often a gold one met a predicted one. None is no opinion."""
        self.cells: Counter[tuple[int, ...]] = Counter()
        self.squares: dict[tuple[int, ...], float] = defaultdict(float)
        """The squared error in each unit square of gold valence and arousal."""

    def add(self, pair: Pair, task: Task, labels: Mapping[str, tuple[str | None, str | None]]) -> None:
        self.counts["tp"] += pair.matched
        if pair.cause:
            self.causes[pair.cause] += 1
            for name, count in (("errors", 1), *_counts(pair).items()):
                self.counts[name] += count
            for element in pair.elements:
                self.elements[element] += 1
        for element, both in labels.items():
            self.confusions[element][both] += 1
        if task.dimensional and pair.matched and pair.prediction and pair.gold:
            cell = tuple(min(int(pair.gold[name]), 8) for name in DIMENSIONS)
            self.cells[cell] += 1
            self.squares[cell] += distance(pair.prediction, pair.gold) ** 2

    def row(self) -> dict[str, Any]:
        return {
            **self.counts,
            "causes": dict(self.causes.most_common()),
            "elements": dict(self.elements.most_common()),
            "confusions": {
                element: [{"gold": a, "predicted": b, "count": n} for (a, b), n in met.most_common()]
                for element, met in self.confusions.items()
            },
        }


class Analysis:
    """Reads its input once. Iterating gives each error, and fills `total`."""

    def __init__(
        self, source: Source, task: str | None, protocol: Protocol, by: str | None, gold: Source | None
    ) -> None:
        self._choice, self._protocol = TaskChoice(task, protocol), protocol
        self._by = Grouping(by) if by else None
        self._gold = Gold(gold) if gold else None
        self._spellings: dict[str, str] = {}
        self._groups: dict[Group, Tally] = defaultdict(Tally)
        self.total = Tally()
        self.gold_values: Counter[tuple[float, ...]] = Counter()
        """How many gold opinions have each valence and arousal, to a tenth."""
        self._errors = self._find(source, announce=task is None)

    @property
    def task(self) -> Task:
        return self._choice.tasks[0]

    def __iter__(self) -> Iterator[Record]:
        return self._errors

    def summary(self) -> list[dict[str, Any]]:
        """A row for each group, and one for all the records."""
        for _ in self:
            pass
        by, groups = (self._by.field, self._by.in_order(self._groups)) if self._by else (None, [])
        head = {"task": self.task.name}
        rows = [{"by": by, "group": group} | head | self._groups[group].row() for group in groups]
        return [*rows, head | self.total.row()]

    def _check(self, record: Record) -> None:
        if self._gold:
            self._gold.join(record)
        self._choice.check(record)

    def _find(self, source: Source, announce: bool) -> Iterator[Record]:
        records = filter(self._protocol.counts, source(check=self._check))
        first = self._settle_task(records)
        if announce and first:
            log.warning("comparing on %s", self.task.name)
        for record in chain(first, records):
            fields = {name: value for name, value in record.items() if name not in OPINION_LISTS}
            for pair in pairs(record, self.task, self._protocol):
                self._count(record, pair)
                if pair.cause:
                    about = {"cause": pair.cause, "elements": list(pair.elements)}
                    yield fields | about | {"gold": pair.gold, "prediction": pair.prediction} | _counts(pair)
        if self._gold:
            self._gold.check_complete(1)
        if not self.total.counts.total():
            raise DataError(NOTHING.cause, NOTHING.fix)

    def _settle_task(self, records: Iterator[Record]) -> list[Record]:
        """Read on until both a label and a prediction have shown what they hold."""
        first, unseen = [], set(OPINION_LISTS)
        for record in records:
            first.append(record)
            unseen -= {side for side in OPINION_LISTS if record[side]}
            if not unseen or (len(unseen) == 1 and len(first) >= _LOOK_AHEAD):
                break
        self._choice.keep([self.task])
        return first

    def _count(self, record: Record, pair: Pair) -> None:
        task, by = self.task, self._by
        labels: dict[str, tuple[str | None, str | None]] = {
            element: (self._label(pair.gold, element), self._label(pair.prediction, element))
            for element in ("category", "polarity")
            if element in task.elements
        }
        self.total.add(pair, task, labels)
        if by:
            group = next(filter(None, labels[by.field]), None) if splits_opinions(by, task) else by.of(record)
            self._groups[group].add(pair, task, labels)
        if task.dimensional and pair.gold:
            self.gold_values[tuple(round(pair.gold[name], 1) for name in DIMENSIONS)] += 1

    def _label(self, opinion: Opinion | None, element: str) -> str | None:
        """In one spelling, however many the input has."""
        label = opinion and opinion[element]
        return self._spellings.setdefault(category_key(label), label) if label else None


def _counts(pair: Pair) -> dict[str, int]:
    """What the pair adds to `score`'s false positives and false negatives."""
    wrong = not pair.matched
    return {"fp": int(wrong and pair.prediction is not None), "fn": int(wrong and pair.gold is not None)}
