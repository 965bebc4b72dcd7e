"""Parquet tables."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, BinaryIO

import msgspec
import pyarrow
import pyarrow.parquet

from absacli.core.errors import first_line
from absacli.core.record import Record
from absacli.formats.source import Source
from absacli.formats.spool import spooled
from absacli.formats.table import as_text, read_rows, to_rows
from absacli.formats.table_header import Row

_BATCH = 4096
MAX_ROW_GROUP = 4 << 30


def read(source: Source) -> Iterator[tuple[int, Record]]:
    return read_rows(source, rows(source))


def rows(source: Source) -> Iterator[Row]:
    with source.seekable() as file:
        try:
            table = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if any(group.total_byte_size > MAX_ROW_GROUP for group in groups):
                raise ValueError(f"a row group unpacks to over {MAX_ROW_GROUP:,} bytes")
            yield 0, table.schema_arrow.names
            number = 1
            for batch in table.iter_batches(256):
                # Through JSON, so that dates, decimals and NaN become what a record may hold.
                cells = msgspec.json.encode([column.to_pylist() for column in batch.columns], enc_hook=str)
                yield from enumerate(map(list, zip(*msgspec.json.decode(cells), strict=True)), number)
                number += len(batch)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            cause = f"not a readable Parquet file ({first_line(error)})"
            raise source.error(None, cause, "Fetch it again, or name its format with --from.") from None


def write(records: Iterable[Record], out: BinaryIO) -> None:
    header, body = to_rows(records)
    kinds: list[set[type]] = [set() for _ in header]

    def noting() -> Iterator[list[Any]]:
        for row in body:
            for seen, cell in zip(kinds, row, strict=True):
                if cell is not None:
                    seen.add(str if type(cell) is int and abs(cell) >= 2**63 else type(cell))
            yield row

    again = spooled(noting())
    schema = pyarrow.schema(zip(header, map(_column_type, kinds), strict=True))
    with pyarrow.parquet.ParquetWriter(out, schema) as writer:
        for batch in batched(again, _BATCH, strict=False):
            columns = [
                [None if cell is None else cast(cell) for cell in cells]
                for cells, cast in zip(zip(*batch, strict=True), map(_cast, schema.types), strict=True)
            ]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _column_type(kinds: set[type]) -> Any:
    """A column of mixed or nested values is written as text."""
    if kinds == {bool}:
        return pyarrow.bool_()
    if kinds and kinds <= {int, float}:
        return pyarrow.float64() if float in kinds else pyarrow.int64()
    return pyarrow.string()


def _cast(column_type: Any) -> Any:
    return {pyarrow.string(): as_text, pyarrow.float64(): float}.get(column_type, lambda cell: cell)
