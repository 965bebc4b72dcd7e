"""What `--resume` keeps: a lock and journals beside the output, and a receipt of a finished run."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from absacli.core.errors import AbsaError, UsageError
from absacli.formats.output import remove_drafts
from absacli.runtime.cache import cache_folder, digest_of, file_digest

log = logging.getLogger(__name__)


@contextmanager
def resuming(
    output: str | None, rejects: str | None, files: Sequence[str], job: object, options: object
) -> Iterator[Path | None]:
    """The run's journal, or None if the output is already what the run would write.

    `job` is all that decides a record's predictions, and `options` how the files are read and written.
    """
    if output in (None, "-") or (Path(output).exists() and not Path(output).is_file()):
        raise UsageError("--resume needs an output file", "Name one with -o.")
    target, written = Path(output).resolve(), [output, *([rejects] if rejects else [])]
    with _locked_folder(target) as folder:
        for name in written:
            remove_drafts(name)
        # A mistyped option or file name gets a journal of its own, and so costs no finished work.
        journal = folder / f"{digest_of((job, [str(Path(name).absolute()) for name in files]))}.journal"
        inputs = _contents(files)
        receipt = cache_folder() / "finished" / digest_of(str(target))

        def summary() -> bytes:
            return digest_of((job, options, inputs, _contents(written))).encode()

        if inputs and receipt.is_file() and receipt.read_bytes() == summary():
            log.info("%s is finished already", output)
            yield None
        else:
            if not journal.exists() and any(folder.glob("*.journal")):
                log.warning("the model, options or files differ from the unfinished run's: starting afresh")
            yield journal
            with suppress(OSError):  # without a receipt the work is only done again
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.write_bytes(summary())
        for path in folder.glob("*.journal"):
            path.unlink()


@contextmanager
def _locked_folder(target: Path) -> Iterator[Path]:
    """The folder goes once it holds no work. A crash releases the lock."""
    folder = target.with_name(f"{target.name[:200]}.resume")
    lock = folder / "lock"
    try:
        folder.mkdir(0o700, exist_ok=True)
        held = FileLock(lock, blocking=False).acquire()
    except Timeout:
        raise AbsaError("another run is writing it", "Let that one finish.", str(target)) from None
    except OSError as error:
        raise UsageError(f"can't write it ({error.strerror})", "Choose another path.", str(folder)) from None
    with held:
        try:
            yield folder
        finally:
            for path in folder.glob("*.journal"):
                if not path.stat().st_size:
                    path.unlink()
            with suppress(OSError):
                lock.unlink()  # filelock tries again if the file that it locked has gone
                folder.rmdir()


def _contents(names: Sequence[str]) -> list[str]:
    """Nothing if one is a pipe, which can be read only once."""
    if not all(name != "-" and Path(name).is_file() for name in names):
        return []
    return [file_digest(Path(name)) for name in names]
