"""One review a line."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from absacli.core.record import Record
from absacli.formats.source import Source


def read(source: Source) -> Iterator[tuple[int, Record]]:
    return ((number, {"text": line}) for number, line in source.filled_lines())


def write(records: Iterable[Record], out: BinaryIO) -> None:
    for record in records:
        out.write(f"{one_line(record['text'])}\n".encode())


def one_line(text: str) -> str:
    """`text` with a space for each CR or LF, which keeps its spans right."""
    return re.sub(r"[\r\n]", " ", text)
