"""SetFit's table of `text, span, label, ordinal`, in any container. It is written as CSV."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from absacli.core.record import Record
from absacli.core.spans import occurrences
from absacli.formats import delimited, jsonl
from absacli.formats.detect import detect_container
from absacli.formats.source import Source
from absacli.formats.table import read_rows
from absacli.formats.table_header import Row

COLUMNS = ["text", "span", "label", "ordinal"]


def read(source: Source) -> Iterator[tuple[int, Record]]:
    if container := detect_container(source):
        yield from container.module.read(source)
    else:
        yield from read_rows(
            source, _json_rows(source) if source.head[:1] in "[{" else delimited.rows(source)
        )


def write(records: Iterable[Record], out: BinaryIO) -> None:
    def rows() -> Iterator[list[object]]:
        for record in records:
            text = record["text"]
            for opinion in record["labels"]:
                starts = [start for start, _ in occurrences(text, opinion["term"], whole_words=False)]
                ordinal = min(sum(start < opinion["span"][0] for start in starts), len(starts) - 1)
                yield [text, opinion["term"], opinion["polarity"], ordinal]

    delimited.write_rows(COLUMNS, rows(), out, ",")


def _json_rows(source: Source) -> Iterator[Row]:
    names: list[str] = []
    for line, row in jsonl.objects(source):
        if not names:
            names = list(dict.fromkeys([*COLUMNS, *row]))
            yield line, names
        yield line, [row.get(name) for name in names]
