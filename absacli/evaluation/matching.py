"""When a prediction equals a gold opinion."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from absacli.core.labels import category_key
from absacli.core.record import Opinion, Record
from absacli.core.tasks import Task

COLUMNS = {"term": 1, "category": 2, "polarity": 3, "opinion": 4}

type Row = tuple[Any, ...]
"""The place of an opinion's record, then its elements in the form in which they are compared."""


@dataclass(frozen=True)
class Protocol:
    skip_empty: bool = False
    case_sensitive: bool = False
    multiset: bool = False
    spans: bool = False

    def counts(self, record: Record) -> bool:
        return bool(record.get("labels")) if self.skip_empty else "labels" in record

    def signature(self, task: Task) -> str:
        repeats = "multiset" if self.multiset else "set"
        match = "order" if task.given_terms else "continuous" if task.dimensional else repeats
        return (
            f"task:{task.name}|match:{match}{'+spans' * self.spans}"
            f"|case:{'sensitive' if self.case_sensitive else 'ignored'}"
            f"|empty:{'skipped' if self.skip_empty else 'counted'}"
        )


class Sides(NamedTuple):
    """Opinions, each under an item that is equal on both sides just when they match."""

    predicted: dict[Row, Opinion]
    gold: dict[Row, Opinion]


def matched_elements(task: Task) -> list[str]:
    """What an item holds after its record's place. Valence and arousal are measured, not matched."""
    return [element for element in task.elements if element in COLUMNS]


def sides(records: Sequence[Record], tasks: Iterable[Task], protocol: Protocol) -> Iterator[Sides]:
    """For each task. It takes many records at once, which is several times faster than a loop over them."""
    guesses, truths = (rows(records, side, protocol) for side in ("predictions", "labels"))
    predictions, labels = (
        list(chain.from_iterable(map(itemgetter(side), records))) for side in ("predictions", "labels")
    )
    for task in tasks:
        predicted, gold = (map(item_of(task), side) for side in (guesses, truths))
        if task.given_terms:  # the two sides are aligned
            predicted, gold = (
                map(_numbered, side, range(len(labels)), strict=True) for side in (predicted, gold)
            )
        elif task.dimensional or protocol.multiset:
            predicted, gold = _copies(predicted, void_repeats=task.dimensional), _copies(gold)
        yield Sides(dict(zip(predicted, predictions, strict=True)), dict(zip(gold, labels, strict=True)))


def rows(records: Sequence[Record], side: str, protocol: Protocol) -> list[Row]:
    fold = str if protocol.case_sensitive else str.casefold
    spans = protocol.spans
    return [
        (
            place,
            (term := opinion.get("term")) and (_placed(opinion, "span", fold(term)) if spans else fold(term)),
            (category := opinion.get("category")) and category_key(category),
            opinion.get("polarity"),
            (words := opinion.get("opinion"))
            and (_placed(opinion, "opinion_span", fold(words)) if spans else fold(words)),
        )
        for place, record in enumerate(records)
        for opinion in record[side]
    ]


def item_of(task: Task) -> itemgetter[Any]:
    """Picks from a row what must be equal for a match."""
    return itemgetter(0, *(COLUMNS[element] for element in matched_elements(task)))


def _placed(opinion: Opinion, span_key: str, words: str) -> Row:
    return (words, *opinion.get(span_key, ()))


def _numbered(item: Row, number: int) -> Row:
    return (*item, number)


def _copies(items: Iterable[Row], void_repeats: bool = False) -> map[Row]:
    """Each copy of an item gets its own number. A negative one matches nothing."""
    items, seen = list(items), Counter[Row]()
    total = Counter(items)

    def numbered(item: Row) -> Row:
        seen[item] += 1
        return _numbered(item, -seen[item] if void_repeats and total[item] > 1 else seen[item])

    return map(numbered, items)
