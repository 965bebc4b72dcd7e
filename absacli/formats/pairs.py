"""JSONL of `input` and `target`, linearized for an outside trainer."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from absacli.core.errors import DataError, UsageError, shown
from absacli.core.linearizers import CATEGORICAL, ELEMENT_OF, MARKED, ORDER_FIELD, letters, linearizer_for
from absacli.core.parsing import parse
from absacli.core.record import Record
from absacli.core.spans import add_spans
from absacli.core.tasks import TASKS, fullest_task, get_task, names
from absacli.formats import jsonl
from absacli.formats.source import Source
from absacli.formats.spool import look_ahead

_MARKERS = re.compile(r"\s?\|((?:\s*+\[[ACOP]\]){1,4})\s*+\Z")


def read(source: Source) -> Iterator[tuple[int, Record]]:
    for number, row in jsonl.objects(source):
        try:
            record = _record(dict(row))
        except DataError as error:
            source.reject(number, error, row)
        else:
            yield number, record


def write(
    records: Iterable[Record],
    out: BinaryIO,
    task: str | None = None,
    linearizer: str = "markers",
    order: str | None = None,
) -> None:
    """Without `task`, the first opinion decides it."""
    first, records = (None, records) if task else look_ahead(records, lambda record: record.get("labels"))
    chosen = get_task(task) if task else fullest_task(first["labels"] if first else [], CATEGORICAL)
    chosen = chosen or TASKS["tasd"]
    if chosen.dimensional:
        raise UsageError(f"pairs can't hold {chosen.name}", f"Choose from: {names(CATEGORICAL)}.")
    usual = linearizer_for(chosen, linearizer, order)

    def row(record: Record) -> Record:
        own = record.get(ORDER_FIELD)
        form = usual if order or own is None else linearizer_for(chosen, linearizer, str(own))
        if "labels" not in record:
            return {"input": form.source(record["text"])}
        if not all(set(form.elements) == opinion.keys() & MARKED.keys() for opinion in record["labels"]):
            raise DataError(
                f"the opinions in {shown(record['text'])} don't have just the elements of {chosen.name}",
                "Keep one task's elements with --task.",
            )
        return {
            "input": form.source(record["text"]),
            "target": form.linearize(record["text"], record["labels"]),
        }

    jsonl.write(map(row, records), out)


def unheld(record: Record) -> Iterator[str]:
    opinions = [tuple(map(opinion.get, MARKED)) for opinion in record.get("labels", ())]
    yield from ["repeated tuples"] * (len(opinions) - len(set(opinions)))


def _record(row: Record) -> Record:
    text, target = row.pop("input", None), row.pop("target", None)
    if not (isinstance(text, str) and isinstance(target, str | None)):
        raise DataError('the line has no "input" and "target" strings', "Name the file's format with --from.")
    order = ""
    if markers := _MARKERS.search(text):
        text, order = text[: markers.start()], re.sub(r"\W", "", markers[1])
    elements = [ELEMENT_OF[letter] for letter in order]
    record = {"text": text, **row} | ({ORDER_FIELD: order} if order != letters(elements) else {})
    if target is None:
        return record
    labels, status = parse(target, elements)
    if status:
        raise DataError(f"the target {shown(target)} is {status}", "Correct it.")
    add_spans(text, labels)
    return record | {"labels": labels}
