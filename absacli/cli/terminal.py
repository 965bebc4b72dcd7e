"""Messages and progress on standard error. Users' text stays text: it never steers the terminal."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """`text` with each control character replaced by one other, so that spans still fit."""
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def say(message: str) -> None:
    print(f"absacli: {harmless(message)}", file=sys.stderr, flush=True)


def abandon_stdout() -> None:
    """After a failed write, which Python would otherwise try again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_messages(verbose: bool) -> None:
    log = logging.getLogger("absacli")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO if verbose else logging.WARNING)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None] | None]:
    """A bar with the time left, if standard error is a terminal. It appears at its first update."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=300
    )
    task = bar.add_task("", total=1.0)

    def update(done: float, description: str) -> None:
        bar.update(task, completed=done, description=description)
        bar.start()

    try:
        yield update
    finally:
        bar.stop()
