"""Gold opinions from a file of their own, joined to predictions by id."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from absacli.core.errors import DataError, shown
from absacli.core.record import Check, Opinion, Record
from absacli.core.spans import add_spans
from absacli.core.tasks import SPAN_KEYS

log = logging.getLogger(__name__)

_FIX = "The gold file and the predictions need the same ids, each once."


class Source(Protocol):
    """Reads a file or list, passing each record through `check`."""

    def __call__(self, *, check: Check) -> Iterable[Record]: ...


class Gold:
    def __init__(self, source: Source) -> None:
        self._records: dict[str, Record] = {}
        self._joined: Counter[str] = Counter()
        self._in_this_file: set[str] = set()
        self._took_labels = False
        for _ in source(check=self._add):
            pass

    def next_file(self) -> None:
        self._in_this_file.clear()

    def join(self, record: Record) -> None:
        """Give a record the gold one's labels, and the fields that it lacks."""
        if (gold := self._records.get(key := _key(record))) is None:
            raise DataError(f"the gold file has no id {shown(record['id'])}", _FIX)
        if key in self._in_this_file:
            raise DataError(f"the id {shown(record['id'])} is repeated", _FIX)
        same_text = record["text"] == gold["text"]
        if not same_text and _letters(record) not in ("", _letters(gold)):
            raise DataError(
                f"the id {shown(record['id'])} has another text in the gold file: {shown(gold['text'])}", _FIX
            )
        self._in_this_file.add(key)
        self._joined[key] += 1
        labels = record.pop("labels", None)
        if "predictions" not in record and labels is not None:  # as from a format with one list of opinions
            record["predictions"] = labels
            if not self._took_labels:
                log.warning("the records have no predictions, so their labels are scored as such")
            self._took_labels = True
        if not same_text and "predictions" in record:
            record["predictions"] = _placed_in(gold["text"], record["predictions"])
        record |= {name: gold[name] for name in gold.keys() - record.keys() - {"predictions", "status"}}
        record["text"] = gold["text"]

    def check_complete(self, runs: int) -> None:
        """Each gold record must have been predicted once in each run."""
        if odd := [key for key in self._records if self._joined[key] != runs]:
            fault = "is missing from" if self._joined[odd[0]] < runs else "is repeated in"
            others = f", and {len(odd) - 1:,} more don't match" if odd[1:] else ""
            raise DataError(f"the gold id {shown(odd[0])} {fault} the predictions{others}", _FIX)
        self._joined.clear()

    def _add(self, record: Record) -> None:
        if _key(record) in self._records:
            raise DataError(f"the id {shown(record['id'])} is repeated", _FIX)
        self._records[_key(record)] = record


def _key(record: Record) -> str:
    """A CSV file's "7" is a JSON file's 7."""
    return str(record["id"])


def _letters(record: Record) -> str:
    """Some formats change a text's spacing or case."""
    return "".join(filter(str.isalnum, record["text"].casefold()))


def _placed_in(text: str, opinions: list[Opinion]) -> list[Opinion]:
    placed = [{key: each[key] for key in each if key not in SPAN_KEYS.values()} for each in opinions]
    add_spans(text, placed)
    return placed
