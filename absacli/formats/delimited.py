"""CSV, with whatever separator it was saved."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from absacli.core.errors import DataError
from absacli.core.record import MAX_TEXT, Record
from absacli.formats.source import MAX_LINE, Source
from absacli.formats.table import as_text, read_rows, to_rows
from absacli.formats.table_header import HEADER_WITHIN, Row, names_text

SEPARATORS = ",;\t|"
# Any apostrophes count too, so that a text that starts with '= also comes back as it was.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_UNCLOSED = DataError("a cell opens a double quote and does not close it", 'Write a " in a cell as "".')

type Lines = Iterator[tuple[int, str]]


def read(source: Source) -> Iterator[tuple[int, Record]]:
    return read_rows(source, rows(source))


def write(records: Iterable[Record], out: BinaryIO) -> None:
    write_rows(*to_rows(records), out, ",")


def rows(source: Source) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    lines = source.lines()
    top, separator, spaced = _sniff(source, lines)
    current: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        for numbered in chain(top, lines):
            size = len(numbered[1]) + (size if current else 0)
            current.append(numbered)
            if size > MAX_LINE or len(current) > MAX_TEXT:  # no later row can be told from this one
                raise source.error(current[0][0], _UNCLOSED.cause, _UNCLOSED.fix)
            yield numbered[1]

    # With one column there is nothing to separate, and a comma in a review is only a comma.
    reader = csv.reader(feed(), delimiter=separator or "\x1f", skipinitialspace=spaced, strict=True)
    while True:
        current.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            number, line = current[0]
            if len(current) > 1 or "end of data" in str(error):
                source.reject(number, _UNCLOSED, "".join(text for _, text in current))
                continue
            # As in `"Fresh" fish`: the file does not quote its cells, so the quotes are text.
            cells = line.rstrip("\r\n").split(separator or "\x1f")
        yield (
            current[0][0],
            [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells],
        )


def write_rows(header: list[str], body: Iterable[list[Any]], out: BinaryIO, separator: str) -> None:
    text = io.TextIOWrapper(out, "utf-8", newline="", write_through=True)
    try:
        csv.writer(text, delimiter=separator).writerows(map(_cell, row) for row in chain([header], body))
    finally:
        text.detach()


def _cell(value: object) -> str:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else as_text(value)


def _sniff(source: Source, lines: Lines) -> tuple[list[tuple[int, str]], str | None, bool]:
    """The lines looked at, the separator if there is one, and whether a space follows it."""
    top: list[tuple[int, str]] = []
    alone = False
    for number, line in islice(lines, HEADER_WITHIN):
        if told := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', line):  # Excel's hint
            return top, told[1], False
        top.append((number, line))
        splits = {separator: _split([line], separator)[0] for separator in SEPARATORS}
        alone = alone or (max(map(len, splits.values())) == 1 and names_text(splits[","], source))
        separator = max(splits, key=lambda each: (names_text(splits[each], source), len(splits[each])))
        spaced = line.count(f"{separator} ") == line.count(separator)
        if len(splits[separator]) > 1 and names_text(splits[separator], source) and not (alone and spaced):
            return top, separator, spaced

    def agreement(separator: str) -> tuple[int, int]:
        """How many rows share a width, counted from a row whose separators have no space after them."""
        table = [row for row in _split([line for _, line in top], separator) if len(row) > 1]
        widths = Counter(map(len, table))
        tidy = [len(row) for row in table if not any(cell.startswith(" ") for cell in row[1:])]
        return max(((widths[width], width) for width in tidy), default=(0, 0))

    best = max(SEPARATORS, key=agreement)
    filled = sum(not line.isspace() for _, line in top)
    return top, best if agreement(best)[0] > (filled / 2 if alone else 0) else None, False


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator)) or [[]]
