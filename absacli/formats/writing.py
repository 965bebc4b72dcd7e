"""Records in, a file out, and an account of what its format can't hold."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

from absacli.core.errors import DataError, shown
from absacli.core.record import OPINION_LISTS, Opinion, Record
from absacli.core.spans import add_spans
from absacli.core.tasks import SPAN_KEYS
from absacli.formats.output import open_output
from absacli.formats.reading import PathLike
from absacli.formats.registry import FORMATS, Format, by_suffix, get_format

log = logging.getLogger(__name__)


def write(records: Iterable[Record], path: PathLike | None = None, *, format: str | None = None) -> None:
    """Write records to `path`, whole or not at all, or to standard output.

    The format follows the file's ending, and is JSONL otherwise. What it can't hold is logged.
    """
    name = None if path is None else os.fspath(path)
    chosen = output_format(name, format)
    lost: Counter[str] = Counter()
    with open_output(name) as out:
        chosen.module.write(records if chosen.both_lists else _fitted(records, chosen, lost), out)
    if lost:
        log.warning(
            "%s can't hold: %s", chosen.name, ", ".join(f"{what} ({n:,})" for what, n in lost.items())
        )


def output_format(name: str | None, format: str | None) -> Format:
    return get_format(format) if format else by_suffix(name or "") or FORMATS["jsonl"]


def opinions_of(record: Record) -> list[Opinion] | None:
    """What a format with one list of opinions gets: the predictions, else the labels."""
    opinions: list[Opinion] | None = record.get("predictions", record.get("labels"))
    return opinions


def check_writable(record: Record, format: Format) -> None:
    for opinion in opinions_of(record) or ():
        if missing := [key for key in format.needs if key not in opinion]:
            raise DataError(
                f"{format.name} needs a {missing[0]} for each opinion, and record"
                f" {shown(record.get('id'))} lacks one",
                "Write jsonl or csv instead.",
            )


def _fitted(records: Iterable[Record], format: Format, lost: Counter[str]) -> Iterator[Record]:
    """Records with one list of opinions, as `labels`, and only what the format holds."""
    for row, record in zip(count(1), records):
        check_writable(record, format)
        fitted = {}
        for field, value in record.items():
            if field in OPINION_LISTS:
                continue
            if field == "text" or format.fields is None or field in format.fields:
                fitted[field] = value
            elif not (field == "id" and value == row):
                lost[f"the field {shown(field)}"] += 1
        text = record["text"]
        if format.one_line and ("\n" in text or "\r" in text):
            lost["line breaks"] += 1
        if format.keys == () and not text.strip():
            lost["empty texts"] += 1
        if "labels" in record and "predictions" in record:
            lost["labels beside predictions"] += 1
        if (opinions := opinions_of(record)) is not None:
            fitted["labels"] = _fitted_opinions(text, opinions, format, lost)
        elif format.always_labelled:
            fitted["labels"] = []
            lost["that a record is not annotated"] += 1
        yield fitted


def _fitted_opinions(text: str, opinions: list[Opinion], format: Format, lost: Counter[str]) -> list[Opinion]:
    if format.keys is None:
        return opinions
    if not format.keys:
        lost.update(["opinions"] * len(opinions))
        return []
    kept = [{key: value for key, value in opinion.items() if key in format.keys} for opinion in opinions]
    read_back = [dict(opinion) for opinion in kept]
    add_spans(text, read_back)
    for opinion, again in zip(opinions, read_back, strict=True):
        # A span that a reader will find again is not lost.
        gone = (k for k in opinion if k not in again or (k in SPAN_KEYS.values() and again[k] != opinion[k]))
        lost.update(f"the key {shown(key)}" for key in gone)
    return kept
