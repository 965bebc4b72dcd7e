"""JSONL whose labels are `[category, polarity, term]`, perhaps with an opinion term after them.

The JSONL reader takes these too, since only the shape of a label tells the two apart.
"""

from collections.abc import Iterable
from typing import BinaryIO

from absacli.core.record import Record
from absacli.formats import jsonl
from absacli.formats.jsonl import LIST_ORDER, read
from absacli.formats.tuples import as_rows

__all__ = ["read", "write"]


def write(records: Iterable[Record], out: BinaryIO) -> None:
    jsonl.write(
        (r | {"labels": as_rows(r["labels"], LIST_ORDER)} if "labels" in r else r for r in records), out
    )
