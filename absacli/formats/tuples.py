"""`text####[[term, category, polarity, opinion], ...]`, as ASQP, ACOS, TASD and M-ABSA are published."""

import ast
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.spans import add_spans
from absacli.formats.source import Source
from absacli.formats.text import one_line

SEPARATOR = "####"
NULL = "NULL"
ORDER = ("term", "category", "polarity", "opinion")
MAX_LITERAL = 200_000


def read(source: Source) -> Iterator[tuple[int, Record]]:
    return read_lines(source, lambda text, rows: opinions_from(text, rows, ORDER))


def write(records: Iterable[Record], out: BinaryIO) -> None:
    for record in records:
        rows = as_rows(record["labels"], ORDER)
        out.write(f"{one_line(record['text'])}{SEPARATOR}{rows!r}\n".encode())


def read_lines(
    source: Source, to_opinions: Callable[[str, Sequence[Any]], list[Opinion]]
) -> Iterator[tuple[int, Record]]:
    """Lines of a text, the separator and a Python list."""
    for number, line in source.filled_lines():
        try:
            text, rows = _split(line)
            labels = to_opinions(text, rows)
        except DataError as error:
            source.reject(number, error, line)
        else:
            yield number, {"text": text, "labels": labels}


def opinions_from(text: str, rows: Sequence[Any], order: Sequence[str]) -> list[Opinion]:
    """Opinions from lists of three or more strings that follow `order`."""
    opinions = []
    for row in rows:
        if not (
            isinstance(row, list | tuple)
            and 3 <= len(row) <= len(order)
            and all(isinstance(value, str) for value in row)
        ):
            raise DataError(f"{shown(row)} is not a tuple of strings", f"Give [{', '.join(order)}].")
        opinions.append({key: explicit(_paired(value)) for key, value in zip(order, row, strict=False)})
    add_spans(text, opinions)
    return opinions


def as_rows(opinions: list[Opinion], order: Sequence[str]) -> list[list[str]]:
    return [[opinion[key] or NULL for key in order if key in opinion] for opinion in opinions]


def explicit(value: str) -> str | None:
    """None for the ways in which data sets write an implicit element."""
    return None if value.strip() in (NULL, "") else value


def _paired(value: str) -> str:
    """A list that was written as JSON escapes an emoji in two halves, which Python leaves apart."""
    try:
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise DataError(
            "a string holds half of a surrogate pair", "Remove the cut-off \\ud… escape."
        ) from None


def _split(line: str) -> tuple[str, Sequence[Any]]:
    if SEPARATOR not in line:
        raise DataError(f"the line has no {SEPARATOR}", f"Write it as text{SEPARATOR}[…].")
    # The separator may also stand in the text or in a term: the list starts at one of the last few.
    text = line
    for _ in range(min(line.count(SEPARATOR), 20)):
        text = text[: text.rfind(SEPARATOR)]
        if isinstance(rows := _literal(line[len(text) + len(SEPARATOR) :].strip()), list):
            return text, rows
    raise DataError(
        f"what follows {SEPARATOR} is not a valid list of up to {MAX_LITERAL:,} characters",
        "Look for a missing bracket, or a quote inside a term.",
    )


def _literal(written: str) -> object:
    if len(written) > MAX_LITERAL:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # as for a backslash that escapes nothing
            return ast.literal_eval(written)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None
