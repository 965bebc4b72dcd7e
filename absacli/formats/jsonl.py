"""JSON Lines, and the same records as one array or pretty-printed."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, BinaryIO

import jsonlines
import msgspec

from absacli.core.errors import DataError, shown
from absacli.core.record import Record
from absacli.formats import columns
from absacli.formats.source import MAX_LINE, Source
from absacli.formats.tuples import opinions_from

LIST_ORDER = ("category", "polarity", "term", "opinion")
MAX_DEPTH = 100
_TOO_DEEP = DataError(f"the record is nested over {MAX_DEPTH} levels deep", "Flatten it.")
_NO_RECORD = re.compile(r"\s*(```\w*\s*)?")  # a blank line, or a Markdown fence
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")

_decode = msgspec.json.Decoder().decode
encode = msgspec.json.Encoder().encode
# pandas and Python write NaN for a missing value, which strict JSON lacks.
_lenient = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def read(source: Source) -> Iterator[tuple[int, Record]]:
    options = source.options
    named = options.text_column or options.id_column
    for number, record in objects(source):
        try:
            if named or "text" not in record:
                renames = _renames(tuple(record), options.text_column, options.id_column)
                record = {renames.get(key, key): value for key, value in record.items()}
            labels, text = record.get("labels"), record.get("text")
            if labels and type(labels) is list and type(labels[0]) is list and type(text) is str:
                record["labels"] = opinions_from(text, labels, LIST_ORDER)
        except DataError as error:
            source.reject(number, error, record)
        else:
            yield number, record


def write(records: Iterable[Record], out: BinaryIO) -> None:
    jsonlines.Writer(out, dumps=encode).write_all(records)


def objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object of a source, with the line that it starts on."""
    if re.match(r"\[\s*(\{|\]|$)|\{[ \t]*[\r\n]", source.head):
        yield from _document(source)
        return
    for number, line in source.lines():
        try:
            try:
                value = _decode(line)
            except msgspec.DecodeError, RecursionError:
                if _NO_RECORD.fullmatch(line := line.lstrip("\ufeff")):
                    continue
                value = _parse_leniently(line)
            _check_object(value, line)
        except DataError as error:
            source.reject(number, error, line.rstrip("\r\n"))
        else:
            yield number, value


@lru_cache(maxsize=256)
def _renames(fields: tuple[str, ...], text_column: str | None, id_column: str | None) -> dict[str, str]:
    return columns.record_names(fields, text_column, id_column)


def _parse_leniently(line: str) -> object:
    try:
        return _writable(_lenient.decode(line.rstrip().removesuffix(",")))
    except RecursionError:
        raise _TOO_DEEP from None
    except ValueError as error:
        raise _not_json(error) from None


def _not_json(error: ValueError) -> DataError:
    cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else str(error)
    return DataError(f"invalid JSON ({cause})", "Correct it, or name the file's format with --from.")


def _writable(value: object) -> object:
    try:
        encode(value)
    except UnicodeEncodeError:
        raise DataError(
            "a string holds half of a surrogate pair", "Remove the cut-off \\ud… escape."
        ) from None
    return value


def _check_object(value: object, written: str) -> None:
    if type(value) is not dict:
        raise DataError(f"{shown(value)} is not a JSON object", 'Write each record as {"text": "…"}.')
    if len(written) > 2 * MAX_DEPTH and written.count("[") + written.count("{") > MAX_DEPTH:
        level: list[Any] = [value]
        for _ in range(MAX_DEPTH):
            inside = (each.values() if type(each) is dict else each for each in level)
            level = [item for items in inside for item in items if type(item) in (dict, list)]
        if level:
            raise _TOO_DEEP


def _document(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Objects that may span lines, in arrays or not, read a block at a time."""
    blocks = source.blocks()
    buffer, at, line, in_array = "", 0, 1, False
    while True:
        start = _BETWEEN_VALUES.match(buffer, at).end()  # type: ignore[union-attr]
        line, at = line + buffer.count("\n", at, start), start
        if buffer.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, end = _lenient.raw_decode(buffer, at)
        except RecursionError:
            raise source.error(line, _TOO_DEEP.cause, _TOO_DEEP.fix) from None
        except ValueError as error:
            # The value may only be cut off by the block's end.
            if len(buffer) - at < MAX_LINE and (block := next(blocks, None)) is not None:
                buffer, at = buffer[at:] + block, 0
                continue
            if at == len(buffer) and not in_array:
                return
            line += buffer.count("\n", at, getattr(error, "pos", at))
            raise source.error(line, _not_json(error).cause, "Correct it; is the file cut off?") from None
        written = buffer[at:end]
        try:
            source.check_decoded(written)
            _check_object(_writable(value), written)
        except DataError as error:
            source.reject(line, error, written.encode("utf-8", "backslashreplace").decode())
        else:
            yield line, value
        line, at = line + written.count("\n"), end
