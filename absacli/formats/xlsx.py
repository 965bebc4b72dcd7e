"""Excel workbooks."""

import datetime
import logging
import re
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any, BinaryIO

from absacli.core.errors import DataError, first_line, shown
from absacli.core.record import Record
from absacli.formats.source import Source
from absacli.formats.table import as_text, read_rows, to_rows
from absacli.formats.table_header import HEADER_WITHIN, Row, is_filled, names_text

log = logging.getLogger(__name__)

MAX_UNPACKED = 4 << 30
MAX_RATIO = 100
"""How many times its packed size a workbook over 50 MB may unpack to. Real ones reach about 20."""
MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767  # Excel's limits


def read(source: Source) -> Iterator[tuple[int, Record]]:
    for rows in sheets(source):
        yield from read_rows(source, rows)


def sheets(source: Source) -> Iterator[Iterator[Row]]:
    """Each visible sheet with a text column; failing any, the first that is not empty."""
    import openpyxl

    with source.seekable() as file:
        with _readable(source):
            _refuse_bomb(source, file)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        tops = {sheet: list(islice(_rows(source, sheet), HEADER_WITHIN)) for sheet in book.worksheets}
        filled = [sheet for sheet, top in tops.items() if top]
        visible = [sheet for sheet in filled if sheet.sheet_state == "visible"]
        named = [sheet for sheet in visible if any(names_text(cells, source) for _, cells in tops[sheet])]
        # A lone "Reviews" or "Comments" on a cover sheet is a title, if another sheet has a real header.
        wide = [
            s for s in named if any(names_text(c, source) and sum(map(is_filled, c)) > 1 for _, c in tops[s])
        ]
        chosen = wide or named or visible[:1]
        if skipped := [sheet.title for sheet in filled if sheet not in chosen]:
            log.warning(
                "%s: did not read the sheets %s: hidden, or no text column", source.name, shown(skipped, 200)
            )
        yield from (_rows(source, sheet) for sheet in chosen)


def write(records: Iterable[Record], out: BinaryIO) -> None:
    import xlsxwriter

    header, body = to_rows(records)
    with tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(out, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.set_properties({"created": datetime.datetime(1980, 1, 1)})  # so that a rerun is identical
        sheet = book.add_worksheet("reviews")
        sheet.freeze_panes(1, 0)
        sheet.set_column(1, 1, 70)
        for number, row in enumerate(chain([header], body)):
            if number >= MAX_ROWS or len(row) > MAX_COLUMNS:
                raise DataError(
                    f"a sheet holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells", "Write csv instead."
                )
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    sheet.write_boolean(number, column, cell)
                elif isinstance(cell, int | float) and abs(cell) < 1e15:  # Excel keeps 15 digits
                    sheet.write_number(number, column, cell)
                elif len(text := as_text(cell)) > MAX_CELL:
                    cause = (
                        f"a cell holds {MAX_CELL:,} characters, and record {shown(row[0])} has {len(text):,}"
                    )
                    raise DataError(cause, "Write csv or jsonl instead.")
                elif text:
                    _write_text(sheet, number, column, text)
        book.close()


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """Always a string cell, whatever it starts with."""
    if text.startswith("<r>") and text.endswith("</r>"):  # the writer would take it for ready-made XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


@contextmanager
def _readable(source: Source) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            yield
    except DataError:
        raise
    except Exception as error:  # zip, XML and openpyxl each fail in their own ways
        cause = f"not a readable xlsx file ({first_line(error.__cause__ or error)})"
        raise source.error(None, cause, "Save it again as .xlsx without a password, or as CSV.") from None


def _refuse_bomb(source: Source, file: IO[bytes]) -> None:
    """The zip reader stops at each member's stated size, so the stated sizes can be trusted."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MAX_UNPACKED, max(50 << 20, MAX_RATIO * file.seek(0, 2))):
        raise source.error(
            None, f"the workbook unpacks to {unpacked:,} bytes, which is too large", "Save it as CSV."
        )


def _rows(source: Source, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, and rows past it would be lost
    rows = enumerate(islice(sheet.iter_rows(), MAX_ROWS), 1)
    while True:
        with _readable(source):
            block = [(number, [_value(cell) for cell in row]) for number, row in islice(rows, 200)]
        if not block:
            return
        yield from (row for row in block if any(map(is_filled, row[1])))


def _value(cell: Any) -> object:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return (
            unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            if "_x" in value
            else value
        )
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # shown as 007
        return str(value).zfill(len(cell.number_format))
    return value
