"""Where output goes: standard output, or a file that appears whole or not at all."""

import glob
import gzip
import os
import secrets
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from absacli.core.errors import UsageError

_DRAFT = ".{}.{}.partial"


@contextmanager
def open_output(name: str | None) -> Iterator[BinaryIO]:
    """No name, or `-`, means standard output. A name that ends in `.gz` is compressed."""
    with ExitStack() as stack:
        if name is None or name == "-":
            yield stack.enter_context(_standard_output())
            return
        out = stack.enter_context(_whole_file(name))
        if name.lower().endswith(".gz"):
            out = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, out, mtime=0)))
        yield out


def remove_drafts(name: str) -> None:
    """Those that a killed run left."""
    target = Path(name).resolve()
    for draft in target.parent.glob(_DRAFT.format(glob.escape(target.name[:100]), "[0-9a-f]" * 8)):
        draft.unlink()


@contextmanager
def _whole_file(name: str) -> Iterator[BinaryIO]:
    given = Path(name)
    target = given.resolve()
    # A device or a pipe can't be replaced, only written to.
    direct = given.exists() and not given.is_file()
    draft = given if direct else target.with_name(_DRAFT.format(target.name[:100], secrets.token_hex(4)))
    try:
        out = draft.open("wb", buffering=1 << 17)
    except OSError as error:
        raise UsageError(f"can't write it ({error.strerror})", "Choose another path.", name) from None
    if direct:
        with out:
            yield out
        return
    try:
        with out:
            if target.exists():
                shutil.copymode(target, draft)
            yield out
            out.flush()
            os.fsync(out.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # so that the new name outlives a power cut, where the system offers that
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    """Flushed by the clock: a write for each record is slow, and a full buffer may never come."""
    sys.stdout.flush()
    out, done = sys.stdout.buffer, threading.Event()

    def keep_flushing() -> None:
        with suppress(OSError):  # the next write, or the last flush, meets the same error
            while not done.wait(0.05):
                out.flush()

    flusher = threading.Thread(target=keep_flushing, daemon=True)
    flusher.start()
    try:
        yield out
    finally:
        done.set()
        flusher.join()
        out.flush()
