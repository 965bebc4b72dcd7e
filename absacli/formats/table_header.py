"""Finding a table's header, and what each of its columns holds."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from absacli.core.errors import DataError, shown
from absacli.core.fields import find, name_key
from absacli.core.record import OPINION_LISTS
from absacli.core.spans import UNSPACED
from absacli.core.tasks import Task
from absacli.formats import columns
from absacli.formats.source import Source

log = logging.getLogger(__name__)

type Row = tuple[int, list[Any]]
"""A line number and its cells."""

HEADER_WITHIN = 50
_UNSPACED = re.compile(f"[{UNSPACED}]")
OPINION_COLUMNS = {
    "term": ("term", "aspect", "aspect term", "target"),
    "category": ("category", "aspect category"),
    "polarity": ("polarity", "sentiment"),
    "opinion": ("opinion", "opinion term"),
    "valence": ("valence",),
    "arousal": ("arousal",),
    "confidence": ("confidence",),
    "start": ("start", "from"),
    "end": ("end", "to"),
    "opinion_start": ("opinion_start",),
    "opinion_end": ("opinion_end",),
}
SETFIT_COLUMNS = {"term": ("span",), "polarity": ("label",), "ordinal": ("ordinal",)}

# Prefixes that keep a record's field and an opinion's key of the same name apart.
RECORD_PREFIX, OPINION_PREFIX = "record.", "opinion:"


@dataclass(frozen=True)
class Header:
    width: int
    fields: dict[str, int]
    """Where each of a record's fields stands."""
    keys: dict[str, int]
    """Where each of an opinion's stands. Empty if the table has no labels."""
    unnamed: frozenset[str]


def is_filled(cell: object) -> bool:
    return cell is not None and not (isinstance(cell, str) and not cell.strip())


def names_text(cells: Sequence[Any], source: Source) -> bool:
    chosen = source.options.text_column
    names = [str(cell) for cell in cells if is_filled(cell)]
    return find(names, [chosen] if chosen else columns.TEXT_NAMES) is not None


def find_header(source: Source, rows: Iterator[Row]) -> tuple[Header, Iterator[Row]] | None:
    """The header, under any title rows, and the rows after it. None for an empty table."""
    top: list[Row] = []
    for row in islice(rows, HEADER_WITHIN):
        top.append(row)
        if _filled(row) > 1 and names_text(row[1], source) and _plain_names(row):
            first = list(islice(rows, 1))
            return _header(source, row, first, None), chain(first, rows)
    if not top:
        return None
    # One column named "Reviews" is a header, unless it is the title of a wider table.
    usual = max(Counter(map(_filled, top)).items(), key=lambda item: (item[1], item[0]))[0]
    wide = next((at for at, row in enumerate(top) if _filled(row) >= usual), 0)
    named = [at for at, row in enumerate(top) if _filled(row) == 1 and names_text(row[1], source)]
    titles = [at for at in named if at < wide and _plain_names(top[wide])]
    at = named[0] if named and not titles else wide
    text = None if names_text(top[at][1], source) else _prose_column(source, top[at], top[at + 1 :])
    return _header(source, top[at], top[at + 1 :], text), chain(top[at + 1 :], rows)


def opinion_columns(names: Sequence[str], task: Task | None) -> dict[str, str]:
    """The columns that hold labels, by key. A `category` or a `sentiment` alone may be the product's."""

    def found(table: Mapping[str, Sequence[str]]) -> dict[str, str]:
        return {key: name for key, spellings in table.items() if (name := find(names, spellings))}

    setfit, keys = found(SETFIT_COLUMNS), found(OPINION_COLUMNS)
    if "term" in setfit and len(setfit) > 1 and "term" not in keys:
        return setfit
    if "term" in keys and "polarity" not in keys and "polarity" in setfit:
        keys["polarity"] = setfit["polarity"]
    labelled = (
        (task is not None and task.held_by(keys))
        or ("term" in keys and not keys.keys().isdisjoint(("polarity", "category", "valence")))
        or ("category" in keys and name_key(keys.get("polarity")) == "polarity")
    )
    if not labelled:
        return {}
    for first, last, element in (("start", "end", "term"), ("opinion_start", "opinion_end", "opinion")):
        if not {first, last, element} <= keys.keys():
            keys = {key: name for key, name in keys.items() if key not in (first, last)}
    return keys | {n.removeprefix(OPINION_PREFIX): n for n in names if n.startswith(OPINION_PREFIX)}


def _header(source: Source, row: Row, below: list[Row], text: int | None) -> Header:
    line, cells = row
    places: dict[str, int] = {}
    for at, cell in enumerate(cells):
        name = str(cell).strip() if is_filled(cell) else f"column_{at + 1}"
        places[f"{name}_{at + 1}" if name in places else name] = at
    names, options = list(places), source.options
    try:
        renames = columns.record_names(
            names, options.text_column if text is None else names[text], options.id_column
        )
    except DataError as error:
        raise source.error(line, error.cause, error.fix) from None
    keys = opinion_columns([name for name in names if name not in renames], options.task)
    first = dict(zip(names, below[0][1] if below else (), strict=False))
    # Columns of the users' own under one of our names: a score for the whole review, or dates.
    if "term" not in keys and re.fullmatch(r"-?[\d.,]+", str(first.get(keys.get("polarity", "")))):
        keys = {}
    if "start" in keys and not re.fullmatch(r"\s*-?\d*(\.0)?\s*", str(first.get(keys["start"]) or "")):
        del keys["start"], keys["end"]
    renames |= {n: f"original_{n}" for n in OPINION_LISTS if isinstance(first.get(n), str | int | float)}
    fields = {
        renames.get(name, name.removeprefix(RECORD_PREFIX)): at
        for name, at in places.items()
        if name not in keys.values()
    }
    unnamed = frozenset(name for name, at in places.items() if not is_filled(cells[at]))
    return Header(len(cells), fields, {key: places[name] for key, name in keys.items()}, unnamed)


def _filled(row: Row) -> int:
    return sum(map(is_filled, row[1]))


def _plain_names(row: Row) -> bool:
    """Whether a row looks like names, and not like a review or a note such as `Reviews, 120`."""
    cells = [str(cell).strip() for cell in row[1] if is_filled(cell)]
    return any(map(str.isalpha, cells[-1])) or len(cells) > 2


def _prose_column(source: Source, header: Row, below: list[Row]) -> int:
    """The one column that plainly holds sentences."""
    line, names = header
    prose = []
    for at in range(len(names)):
        cells = [
            row[at] for _, row in below if at < len(row) and isinstance(row[at], str) and row[at].strip()
        ]
        wordy = [
            cell for cell in cells if len(cell.split()) >= 4 or (len(cell) >= 8 and _UNSPACED.search(cell))
        ]
        if cells and len(wordy) >= len(cells) / 2:
            prose.append(at)
    listed = shown([str(name) for name in names if is_filled(name)], 300)
    if source.options.text_column:
        cause = f"there is no column {shown(source.options.text_column)}"
    elif len(prose) != 1:
        cause = "it is not plain which column holds the text"
    elif re.search(r"[.!。！]\s*$", name := str(names[prose[0]])) or (
        len(name.split()) >= 4 and "?" not in name
    ):
        raise source.error(
            line, "the table seems to have no header", "Add one, or read lines with --from text."
        )
    else:
        log.info("%s: the text is in the column %s", source.name, shown(name))
        return prose[0]
    raise source.error(line, cause, f"Give --text-column one of {listed}, or read lines with --from text.")
