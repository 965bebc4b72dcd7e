"""One input: its bytes, its text, and where its bad lines go."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, tee
from typing import IO

from absacli.core.errors import DataError, Rejects, UsageError
from absacli.core.record import MAX_TEXT
from absacli.core.tasks import Task

log = logging.getLogger(__name__)

BLOCK = 1 << 17
MAX_LINE = 16_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_ASCII = bytes(range(128))


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    task: Task | None = None
    rejects: Rejects | None = None
    max_bytes: int | None = None
    """After any gzip is undone."""


class Source:
    """Reads only what has arrived, so that a slow producer's lines are passed on at once."""

    def __init__(self, name: str, stream: io.BufferedReader, options: ReadOptions, rows_before: int) -> None:
        self.name, self.options = name, options
        self.row = rows_before
        """Counts rejected rows too, so that a bad line does not shift the ids after it."""
        self.encoding = options.encoding or "utf-8"
        self._stream: io.BufferedIOBase = stream
        if stream.peek(2).startswith(b"\x1f\x8b"):
            self._stream = gzip.GzipFile(fileobj=stream)
        self._size = 0
        self.start = self._read()
        """The first bytes."""
        self._damaged = False
        self._blocks = self._decoded()

    def error(self, line: int | None, cause: str, fix: str = "") -> DataError:
        return DataError(cause, fix, self.name if line is None else f"{self.name}:{line}")

    def reject(self, line: int, error: DataError, raw: object) -> None:
        """Set a bad line aside, or stop at it."""
        self.row += 1
        error = self.error(line, error.cause, error.fix)
        if self.options.rejects is None:
            raise error
        self.options.rejects(error, raw)

    @cached_property
    def head(self) -> str:
        """The start of the text, through its first line that is not blank. Nothing is used up."""
        self._blocks, ahead = tee(self._blocks)
        head = ""
        for block in ahead:
            head = (head + block).lstrip()
            if "\n" in head or "\r" in head or len(head) > 2 * MAX_TEXT:
                break
        return head

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """For the formats that are not text. A pipe, or a compressed or limited file, is copied first."""
        if (
            isinstance(self._stream, io.BufferedReader)
            and self._stream.seekable()
            and not self.options.max_bytes
        ):
            self._stream.seek(0)
            yield self._stream
            return
        import tempfile

        with tempfile.TemporaryFile() as copy:
            copy.writelines(self._raw())
            copy.seek(0)
            yield copy

    def blocks(self) -> Iterator[str]:
        return self._blocks

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number. Only CR, LF and CRLF end a line, and the line keeps its end."""
        number, rest = 0, ""
        ends = io.IncrementalNewlineDecoder(None, translate=False)  # holds back a CR whose LF may follow
        for block in chain(self._blocks, [None]):
            lines = io.StringIO(ends.decode(block or "", final=block is None), "").readlines() or [""]
            lines[0] = rest + lines[0]
            if len(lines[0]) > MAX_LINE:
                raise self.error(
                    number + 1, f"the line is over {MAX_LINE:,} characters", "Put one record on a line."
                )
            whole = lines[-1].endswith(("\n", "\r")) or (block is None and lines[-1])
            rest = "" if whole else lines.pop()
            numbered = enumerate(lines, number + 1)
            yield from self._sound(numbered) if self._damaged else numbered
            number += len(lines)

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, without their line ends."""
        return ((number, line.rstrip("\r\n")) for number, line in self.lines() if not line.isspace())

    def check_decoded(self, text: str) -> None:
        if self._damaged and _UNDECODED.search(text):
            raise DataError(
                f"some bytes are not valid {self.encoding}", "Name the file's encoding with --encoding."
            )

    def _sound(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            try:
                self.check_decoded(line)
            except DataError as error:
                self.reject(number, error, line.encode("utf-8", "backslashreplace").decode())
            else:
                yield number, line

    def _read(self) -> bytes:
        try:
            block = self._stream.read1(BLOCK)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.error(None, f"the gzip data is damaged ({error})", "Fetch the file again.") from None
        self._size += len(block)
        if (most := self.options.max_bytes) and self._size > most:
            raise self.error(None, f"it is over {most:,} bytes", "Give a smaller file.")
        return block

    def _raw(self) -> Iterator[bytes]:
        return chain([self.start], iter(self._read, b""))

    def _decoded(self) -> Iterator[str]:
        blocks = self._raw()
        if not self.options.encoding:
            # Plain ASCII says nothing of the encoding, so the first other block decides it.
            for raw in blocks:
                if raw.isascii() and b"\0" not in raw:
                    yield raw.decode("ascii")
                    continue
                if not raw[-1:].isascii():  # the one letter that tells may be cut in two
                    raw += next(blocks, b"")
                self.encoding = self._detect(raw)
                blocks = chain([raw], blocks)
                break
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise UsageError(
                f"unknown encoding {self.encoding!r}", "Use a name such as utf-8, utf-16 or cp1252."
            ) from None
        decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        mark = "\ufeff"
        try:
            for raw in chain(blocks, [b""]):
                block = decoder.decode(raw, final=not raw).removeprefix(mark)
                mark = ""
                self._damaged = self._damaged or not _encodable(block)
                yield block
        except UnicodeError:
            raise self.error(
                None, f"the file is not valid {self.encoding}", "Name its encoding with --encoding."
            ) from None

    def _detect(self, raw: bytes) -> str:
        import chardet

        encoding = chardet.detect(raw, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)[
            "encoding"
        ]
        if encoding is None:
            raise self.error(None, "the file is not text", "Name its format with --from, or its --encoding.")
        if encoding.lower().startswith("utf"):
            return encoding
        # One damaged byte must be a bad line, not a reason to misread every other line.
        valid = raw.decode("utf-8", "ignore").encode()
        if len(valid.translate(None, _ASCII)) >= 0.8 * len(raw.translate(None, _ASCII)):
            return "utf-8"
        log.info("%s: reading as %s; --encoding overrides this", self.name, encoding)
        return encoding


def _encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
