"""Between records and the rows of any table. A labelled table has one row an opinion."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from absacli.core.errors import DataError, shown
from absacli.core.fields import name_key
from absacli.core.record import Opinion, Record
from absacli.core.spans import add_spans, from_offsets, occurrences
from absacli.core.tasks import SPAN_KEYS
from absacli.formats.source import Source
from absacli.formats.spool import spooled
from absacli.formats.table_header import (
    OPINION_COLUMNS,
    OPINION_PREFIX,
    RECORD_PREFIX,
    SETFIT_COLUMNS,
    Header,
    Row,
    find_header,
    is_filled,
    opinion_columns,
)
from absacli.formats.tuples import NULL, explicit

log = logging.getLogger(__name__)

_TRIM = re.compile(r"```\w*|(grand )?totals?:?|sum|average", re.IGNORECASE)
NOT_ANNOTATED = "(not annotated)"
_OFFSETS = {"term": ("start", "end"), "opinion": ("opinion_start", "opinion_end")}


def read_rows(source: Source, rows: Iterable[Row]) -> Iterator[tuple[int, Record]]:
    found = find_header(source, (row for row in rows if any(map(is_filled, row[1]))))
    if found is None:
        return
    header, body = found
    # The rows of a review may lie anywhere in a sorted sheet, so a labelled table is read whole.
    groups: dict[bytes, list[tuple[int, Record, Opinion | None]]] = defaultdict(list)
    above: Record = {}
    for line, cells in body:
        if _is_trim(header, cells):
            log.warning("%s:%d: left out a row that is no review: %s", source.name, line, shown(cells))
            continue
        try:
            record = _fields(header, cells)
            opinion = _opinion(header, cells, record["text"]) if header.keys else None
        except DataError as error:
            source.reject(line, error, cells)
            continue
        if header.keys:
            # A row that someone added under a review, or its merged cells, leave the review's own blank.
            if (
                above
                and opinion
                and not record["text"].strip()
                and record.get("id") in (None, above.get("id"))
            ):
                record = above | {name: cell for name, cell in record.items() if is_filled(cell)}
                opinion = _opinion(header, cells, record["text"])
            above = record
            identity = [record["id"], record["text"]] if "id" in record else record
            groups[msgspec.json.encode(identity)].append((line, record, opinion))
        else:
            yield line, record
    for group in groups.values():
        yield group[0][0], _joined(group)


def to_rows(records: Iterable[Record]) -> tuple[list[str], Iterator[list[Any]]]:
    """The header and the rows. Any record may add a column, so all are set down on disk first."""
    fields: dict[str, Any] = dict.fromkeys(("id", "text"))
    keys: dict[str, Any] = {}

    def noting() -> Iterator[Record]:
        for record in records:
            fields.update(record)
            for opinion in record.get("labels", ()):
                keys.update(_flat(opinion))
            yield record

    again = spooled(noting())
    if labelled := fields.pop("labels", None) is not None:
        # With a polarity column, even an empty one, a reader knows the others for labels.
        keys = dict.fromkeys([*(keys or ("term", "category")), "polarity"])
    order = [key for key in OPINION_COLUMNS if key in keys] + [k for k in keys if k not in OPINION_COLUMNS]
    ours = {name_key(n) for t in (OPINION_COLUMNS, SETFIT_COLUMNS) for names in t.values() for n in names}
    clash = labelled or opinion_columns(list(fields), None)
    header = [RECORD_PREFIX + name if clash and name_key(name) in ours else name for name in fields]
    header += [key if key in OPINION_COLUMNS else OPINION_PREFIX + key for key in order]
    return header, (row for record in again for row in _rows(record, list(fields), order))


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None else msgspec.json.encode(cell).decode()


def _rows(record: Record, fields: list[str], keys: list[str]) -> Iterator[list[Any]]:
    start = [record.get(field) for field in fields]
    if not record.get("labels"):
        unknown = "labels" not in record
        yield start + [NOT_ANNOTATED if unknown and key == "polarity" else None for key in keys]
    for opinion in record.get("labels", ()):
        flat = _flat(opinion)
        yield start + [flat.get(key, NOT_ANNOTATED if key in SPAN_KEYS else None) for key in keys]


def _flat(opinion: Opinion) -> dict[str, Any]:
    flat = dict(opinion)
    for element, span_key in SPAN_KEYS.items():
        if span := flat.pop(span_key, None):
            flat.update(zip(_OFFSETS[element], span, strict=True))
        elif element in flat and flat[element] is None:
            flat[element] = NULL
    return flat


def _is_trim(header: Header, cells: list[Any]) -> bool:
    """A sheet's row of totals, or the fence of a table that was copied from Markdown."""
    if type(first := cells[0]) is not str or len(first) > 12 or not _TRIM.fullmatch(first):
        return False
    at = header.fields["text"]
    return first.startswith("`") or (at > 0 and not any(map(is_filled, cells[at : at + 1])))


def _fields(header: Header, cells: list[Any]) -> Record:
    if len(cells) != header.width:
        if any(map(is_filled, cells[header.width :])):
            raise DataError(
                f"the row has {len(cells)} cells, and the header has {header.width}",
                "Put a cell that holds the separator in double quotes.",
            )
        cells += [None] * (header.width - len(cells))
    record = {name: cells[at] for name, at in header.fields.items()}
    record["text"] = as_text(record["text"])
    for name in ("id", *header.unnamed):
        if name in record and name != "text" and not is_filled(record[name]):
            del record[name]
    return record


def _opinion(header: Header, cells: list[Any], text: str) -> Opinion | None:
    """An empty one for a row that says "no opinion", and None for one that is not annotated."""
    given = {key: cells[at] for key, at in header.keys.items() if is_filled(cells[at])}
    if given == {"polarity": NOT_ANNOTATED}:
        return None
    if given.keys() <= {"confidence", "ordinal", *_OFFSETS["term"], *_OFFSETS["opinion"]}:
        return {}
    opinion: Opinion = {}
    for element, span_key in SPAN_KEYS.items():
        piece = as_text(given.pop(element, ""))
        start, end = (given.pop(key, None) for key in _OFFSETS[element])
        if element not in header.keys or piece == NOT_ANNOTATED:
            continue
        # Offsets that no longer fit, as after someone corrected the term, give way to the term.
        if (
            is_filled(start)
            and is_filled(end)
            and (span := from_offsets(text, piece, _whole(start), _whole(end)))
        ):
            opinion |= {element: piece, span_key: list(span)}
        else:
            opinion[element] = explicit(piece.strip())
    if "ordinal" in given and (found := occurrences(text, opinion["term"] or "", whole_words=False)):
        if not 0 <= (ordinal := _whole(given["ordinal"])) < len(found):
            raise DataError(
                f"the ordinal is {ordinal}, and the span occurs {len(found)} times", "Count from 0."
            )
        opinion["span"] = list(found[ordinal])
    given.pop("ordinal", None)
    for key, cell in given.items():
        numeric = key in ("valence", "arousal", "confidence")
        opinion[key] = _number(cell) if numeric else as_text(cell).strip() if key in OPINION_COLUMNS else cell
    return opinion


def _joined(group: list[tuple[int, Record, Opinion | None]]) -> Record:
    """One record from its rows. A column that differs among them describes the opinions."""
    first = group[0][1]
    varying = {name for _, record, _ in group for name in record if record[name] != first.get(name)}
    for name in list(varying):
        if len(values := {as_text(r[name]): r[name] for _, r, _ in group if is_filled(r.get(name))}) == 1:
            first[name] = values.popitem()[1]
            varying.remove(name)
    record = {name: value for name, value in first.items() if name not in varying}
    if any(opinion is not None for _, _, opinion in group):
        record["labels"] = [{name: r.get(name) for name in sorted(varying)} | o for _, r, o in group if o]
        add_spans(record["text"], record["labels"])
    return record


def _number(cell: object) -> float:
    try:
        return float(str(cell).replace(",", "."))  # none of our numbers reaches a thousand
    except ValueError:
        raise DataError(f"{shown(cell)} is not a number") from None


def _whole(cell: object) -> int:
    if not (number := _number(cell)).is_integer():
        raise DataError(f"{shown(cell)} is not a whole number")
    return int(number)
