"""Files in, checked records out."""

import io
import os
from collections.abc import Iterator

from absacli.core.errors import DataError, Rejects, UsageError
from absacli.core.record import Check, Record, checked
from absacli.core.tasks import get_task
from absacli.formats.detect import detect
from absacli.formats.registry import get_format
from absacli.formats.source import BLOCK, ReadOptions, Source

type PathLike = str | os.PathLike[str]


def read(
    *paths: PathLike,
    format: str | None = None,
    encoding: str | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    task: str | None = None,
    rejects: Rejects | None = None,
    check: Check | None = None,
    default_format: str = "text",
) -> Iterator[Record]:
    """Stream the records of each file in turn. No file, or `-`, means standard input.

    A bad line raises `DataError` with its file and line, or goes to `rejects` if that is given.
    `task` says which of a table's columns are labels, where their names leave it open.
    """
    chosen = get_format(format) if format else None
    options = ReadOptions(encoding, text_column, id_column, get_task(task) if task else None, rejects)
    names = [os.fspath(path) for path in paths] or ["-"]
    for name in names:  # a mistyped last name should not cost the time that the first files take
        if name != "-" and not os.access(name, os.F_OK):
            raise UsageError("no such file", "Check the path.", name)

    def records() -> Iterator[Record]:
        rows = 0
        for name in names:
            with open_input(name) as stream:
                source = Source("<stdin>" if name == "-" else name, stream, options, rows)
                for line, record in (chosen or detect(source, default_format)).module.read(source):
                    try:
                        record = checked(record, source.row + 1)
                        if check:
                            check(record)
                    except DataError as error:
                        source.reject(line, error, record)
                    else:
                        source.row += 1
                        yield record
                rows = source.row

    return records()


def open_input(name: str) -> io.BufferedReader:
    try:
        # Not sys.stdin: Python can't shut down while another thread waits on that object.
        return io.BufferedReader(io.FileIO(0 if name == "-" else name, closefd=name != "-"), BLOCK)
    except OSError as error:
        raise UsageError(f"can't read it ({error.strerror})", "Give a readable file.", name) from None
