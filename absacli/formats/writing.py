"""Records in, a file out, and an account of what its format can't hold."""

import logging
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack

from absacli.core.errors import DataError, UsageError, shown
from absacli.core.record import OPINION_LISTS, Opinion, Record, opinions_of
from absacli.core.spans import add_spans
from absacli.core.tasks import SPAN_KEYS
from absacli.formats import registry
from absacli.formats.output import open_output
from absacli.formats.reading import PathLike
from absacli.formats.registry import FORMATS, Format, by_suffix, get_format

log = logging.getLogger(__name__)

_RECORD_KINDS: dict[str, Callable[[Record], bool]] = {
    registry.LINE_BREAKS: lambda record: "\n" in record["text"] or "\r" in record["text"],
    registry.EMPTY_TEXTS: lambda record: not record["text"].strip(),
    registry.UNANNOTATED: lambda record: "labels" not in record,
    registry.NO_OPINION: lambda record: not record.get("labels"),
}
_OPINION_KINDS: dict[str, Callable[[Opinion], bool]] = {
    registry.IMPLICIT: lambda opinion: any(
        element in opinion and not opinion[element] for element in SPAN_KEYS
    ),
    registry.UNPLACED: lambda opinion: any(
        opinion.get(e) and key not in opinion for e, key in SPAN_KEYS.items()
    ),
    registry.CONFLICT: lambda opinion: opinion.get("polarity") == "conflict",
}


def write(
    records: Iterable[Record], path: PathLike | None = None, *, format: str | None = None, **options: str
) -> None:
    """Write records to `path`, whole or not at all, or to standard output.

    The format follows the file's ending, and is JSONL otherwise. What it can't hold is logged.
    `options` are for `pairs`: `task`, `linearizer` and `order`.
    """
    _write_all({None if path is None else os.fspath(path): records}, format, **options)


def write_parts(records: Iterable[Record], pattern: str, field: str) -> None:
    """A file for each value of `field`, which takes the place of `{field}` in `pattern`."""
    parts = defaultdict(list)
    for record in records:
        parts[pattern.replace(f"{{{field}}}", record[field])].append(record)
    _write_all(dict(parts.items()), None)


def _write_all(files: Mapping[str | None, Iterable[Record]], format: str | None, **options: str) -> None:
    """No file appears until all are written."""
    lost: Counter[str] = Counter()
    with ExitStack() as stack:
        for name, records in files.items():
            chosen = get_format(format) if format else by_suffix(name or "") or FORMATS["jsonl"]
            if chosen.binary and name in (None, "-") and sys.stdout.isatty():
                raise UsageError(f"{chosen.name} is not for a terminal", "Write it to a file with -o.")
            out = stack.enter_context(open_output(name))
            chosen.module.write(
                records if chosen.name == "jsonl" else _fitted(records, chosen, lost), out, **options
            )
    if lost:
        losses = "; ".join(f"{what} ({times:,})" for what, times in lost.items())
        log.warning("%s can't hold: %s", chosen.name, losses)


def _fitted(records: Iterable[Record], format: Format, lost: Counter[str]) -> Iterator[Record]:
    """Records with only what the format holds. If that is one list of opinions, it is in `labels`."""
    unheld = getattr(format.module, "unheld", lambda record: ())
    for row, record in enumerate(records, 1):
        fitted = {}
        for field, value in record.items():
            if field in OPINION_LISTS:
                if format.both_lists or value is opinions_of(record):
                    fitted[field if format.both_lists else "labels"] = _opinions(record, value, format, lost)
                else:
                    lost["labels beside predictions"] += 1
            elif field == "text" or format.fields is None or field in format.fields:
                fitted[field] = value
            elif not (field == "id" and value == row):
                lost[f"the field {shown(field)}"] += 1
        lost.update(kind for kind in format.lacks if kind in _RECORD_KINDS and _RECORD_KINDS[kind](fitted))
        if registry.UNANNOTATED in format.lacks:
            fitted.setdefault("labels", [])
        lost.update(unheld(fitted))
        yield fitted


def _opinions(record: Record, opinions: list[Opinion], format: Format, lost: Counter[str]) -> list[Opinion]:
    if format.keys is None:
        return opinions
    if not format.keys:
        lost.update(["opinions"] * len(opinions))
        return []
    held = [{key: value for key, value in opinion.items() if key in format.keys} for opinion in opinions]
    add_spans(record["text"], held)
    kept = []
    for opinion, fitted in zip(opinions, held, strict=True):
        if missing := [key for key in format.needs if key not in opinion]:
            raise DataError(
                f"{format.name} needs {missing[0]!r}, and record {shown(record.get('id'))} has none",
                "Write jsonl or csv, or keep one task's opinions with `convert --task`.",
            )
        if kinds := [
            kind for kind in format.lacks if kind in _OPINION_KINDS and _OPINION_KINDS[kind](fitted)
        ]:
            lost[kinds[0]] += 1
            continue
        # A span that a reader will find again is not lost.
        lost.update(f"the key {shown(key)}" for key in opinion if fitted.get(key, ...) != opinion[key])
        kept.append(fitted)
    return kept
