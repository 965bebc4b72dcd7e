"""Tab-separated tables. They are read like any other, since a `.tsv` does not always hold tabs."""

from collections.abc import Iterable
from typing import BinaryIO

from absacli.core.record import Record
from absacli.formats.delimited import read, write_rows
from absacli.formats.table import to_rows

__all__ = ["read", "write"]


def write(records: Iterable[Record], out: BinaryIO) -> None:
    write_rows(*to_rows(records), out, "\t")
