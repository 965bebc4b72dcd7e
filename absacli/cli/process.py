"""The process around a command: how much it says, the cores that it uses, and how it ends."""

import atexit
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from absacli.cli.terminal import show_messages


def _share_cores(threads: int | None) -> int | None:
    """torch and tokenizers read these as they load. Left alone, torch ignores a container's quota."""
    from absacli.runtime.hardware import usable_cores

    cores = threads or usable_cores()
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        if threads or (cores < (os.process_cpu_count() or 1) and name not in os.environ):
            os.environ[name] = str(cores)
    return threads


Threads = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1024,
        envvar="ABSACLI_THREADS",
        callback=_share_cores,
        metavar="N",
        help="Default: the cores that this process may use.",
    ),
]


def set_verbosity(verbose: bool) -> None:
    """cron mails whatever a job prints, so without a terminal a good run says nothing."""
    verbose = verbose or sys.stderr.isatty()
    show_messages(verbose)
    if verbose:
        os.environ["ABSACLI_VERBOSE"] = "1"  # for `model prepare`, when it runs as a child
    else:
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


@contextmanager
def whole_process() -> Iterator[None]:
    # torch's threads spin while they wait for each other. Beside another busy program, long spins stall both.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    for name in ("SIGTERM", "SIGHUP"):
        # As an exception, so that a half-written output is removed on the way out. nohup's choice stands.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # After `>&-`, the stream's number must not go to an output file, and writing data must still fail.
    for name, mode, flags in (
        ("stdin", "r", os.O_RDONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode))
    status: object = None

    @atexit.register  # the first to be registered runs last
    def leave() -> None:
        """Python would now take torch's modules apart, which costs over a second."""
        if isinstance(status, int):
            with suppress(OSError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    try:
        yield
    except SystemExit as end:
        status = end.code
        raise
