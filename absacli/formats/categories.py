"""A file of a user's categories: lines of text, a table, or JSON."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from absacli.core.categories import (
    DESCRIPTION_COLUMNS,
    EXAMPLE_COLUMNS,
    NAME_COLUMNS,
    Categories,
    Category,
    checked_categories,
)
from absacli.core.errors import AbsaError, UsageError, first_line, shown
from absacli.core.fields import find
from absacli.formats import delimited, xlsx
from absacli.formats.detect import detect_container
from absacli.formats.reading import PathLike, open_input
from absacli.formats.source import ReadOptions, Source
from absacli.formats.table import as_text
from absacli.formats.table_header import Row, is_filled

MAX_BYTES = 2_000_000
_PATH = re.compile(r"[~.]{0,2}/.*|.*\.(txt|md|[ct]sv|xlsx?|jsonl?|ya?ml|toml)(\.gz)?", re.IGNORECASE)
_LINE = re.compile(r"\s*(?:[-*•]\s+|\d+[.)]\s+)?([^:：|]*)[:：]?([^|]*)\|?(.*)")
_FENCE = "```"
_COLUMNS = (NAME_COLUMNS, DESCRIPTION_COLUMNS, EXAMPLE_COLUMNS)


def load_categories(given: Categories | PathLike) -> list[Category]:
    """A string is a file if it names one or is shaped like a path, and else a list of names."""
    if isinstance(given, os.PathLike) or (
        isinstance(given, str) and (_PATH.fullmatch(given) or os.path.isfile(given))  # noqa: PTH113
    ):
        return _read(os.fspath(given))
    return checked_categories(given)


def _read(path: str) -> list[Category]:
    try:
        with open_input(path) as stream:
            source = Source(path, stream, ReadOptions(text_column="name", max_bytes=MAX_BYTES), 0)
            if not (categories := checked_categories(_entries(source))):
                raise UsageError("it names no category", "Write one name on each line.")
            return categories
    except AbsaError as error:
        raise UsageError(error.cause, error.fix, error.where or path) from None


def _entries(source: Source) -> Iterable[Any]:
    ending = Path(source.name.lower().removesuffix(".gz")).suffix
    if ending in (".yaml", ".yml", ".toml"):
        raise UsageError(f"categories can't be read from {ending}", "Save them as text, CSV, xlsx or JSON.")
    if ending == ".xlsx" or detect_container(source):
        return [entry for rows in xlsx.sheets(source) for entry in _table(rows)]
    if source.head.startswith(("[", "{")):
        return _json(source, by_line=ending == ".jsonl")
    if ending in (".csv", ".tsv") or find(re.split(r"[,;\t\r\n]", source.head)[:2], DESCRIPTION_COLUMNS):
        return _table(delimited.rows(source))
    return _lines([line for _, line in source.filled_lines() if not line.lstrip().startswith(("#", _FENCE))])


def _lines(lines: list[str]) -> Iterable[Any]:
    """`name: description | example, example`. A line of bare names may hold several."""
    entries: list[Any] = []
    for name, description, examples in (m.groups() for m in map(_LINE.match, lines) if m):
        described = {"name": name, "description": description, "examples": examples}
        entries += [described] if description or examples else checked_categories(name.rstrip(" ,"))
    return entries


def _table(rows: Iterable[Row]) -> Iterator[dict[str, str]]:
    table = [list(map(as_text, cells)) for _, cells in rows if any(map(is_filled, cells))]
    table = [row for row in table if not row[0].startswith(_FENCE)]
    # A title may be a lone "Category", so the row that names the most columns is the header.
    named = [[find(row, names) for names in _COLUMNS] for row in table[:10]]
    scores = [sum(map(bool, found)) * bool(found[0]) for found in named]
    at = scores.index(max(scores)) if any(scores) else -1
    if at > 0 and scores[at] == 1 and sum(map(is_filled, table[at])) == sum(map(is_filled, table[0])):
        at = -1  # a category that is called "topic"
    if at < 0:
        if len(table) == 1:
            table = [[name] for name in table[0] if is_filled(name)]
        if wide := next((row for row in table if any(map(is_filled, row[1:]))), None):
            raise UsageError(
                f"no header says what {shown(wide)} holds", "Name the columns name, description and examples."
            )
        yield from ({"name": row[0]} for row in table)
        return
    header = table[at]
    for row in table[at + 1 :]:
        cells = dict(zip(header, row, strict=False))
        if any(map(is_filled, row[len(header) :])):  # a list in the last column, without quotes
            cells[header[-1]] = ",".join(row[len(header) - 1 :])
        yield cells


class _Pairs(dict[str, Any]):
    """An object that remembers a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _json(source: Source, by_line: bool) -> Iterable[Any]:
    lines = [line for _, line in source.filled_lines()]
    try:
        whole = json.loads(f"[{','.join(lines)}]" if by_line else "\n".join(lines), object_pairs_hook=_Pairs)
        json.dumps(whole, ensure_ascii=False).encode()  # an escape may stand for half a letter
    except (ValueError, RecursionError) as error:
        raise UsageError(f"it is not valid JSON ({first_line(error)})", "Correct it.") from None
    if (
        isinstance(whole, dict)
        and list(whole) == ["categories"]
        and isinstance(whole["categories"], list | dict)
    ):
        whole = whole["categories"]
    if isinstance(whole, list):
        return whole
    return [
        (
            about
            if isinstance(about, dict)
            else {"examples" if isinstance(about, list) else "description": about}
        )
        | {"name": name}
        for name, about in whole.pairs
    ]
