"""A model folder appears whole or not at all. Until then the run lives in a folder beside it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from absacli.core.errors import UsageError
from absacli.runtime.folder import CARD, FILES, GENERATOR, LOG, REFIT_LOG, WEIGHTS

_WORK_FILES = {"lock", "log", "checkpoint", "refit", "model", "old"}


def check_destination(output: Path) -> None:
    if not output.exists() or _is_model(output):
        return
    if not output.is_dir() or any(output.iterdir()):
        raise UsageError("it exists and is not a model folder", "Give -o a new or empty folder.", str(output))


def _is_model(folder: Path) -> bool:
    return (folder / CARD).is_file() and ((folder / WEIGHTS).is_file() or (folder / GENERATOR).is_dir())


@contextmanager
def work_folder(output: Path) -> Iterator[Path]:
    """Stays after a failure only if it holds a checkpoint."""
    work = output.with_name(f"{output.name}.partial")
    if work.is_dir() and {path.stem for path in work.iterdir() if path.name[0] != "."} - _WORK_FILES:
        raise UsageError("it holds files that are not a run's", "Move it, or choose another -o.", str(work))
    lock = FileLock(work / "lock", blocking=False)
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UsageError(
            "another run is training into it", "Wait, or choose another -o.", str(output)
        ) from None
    except OSError as error:
        raise UsageError(f"can't write there ({error.strerror})", "Choose another -o.", str(work)) from None
    try:
        yield work
    finally:
        if not any(work.glob("checkpoint.safetensors")) and not (work / "old").exists():
            shutil.rmtree(work, ignore_errors=True)
        lock.release()


@contextmanager
def finished_folder(work: Path, output: Path) -> Iterator[Path]:
    """A folder to fill, which then takes the place of `output`. Users' own files in it are kept."""
    draft, old = work / "model", work / "old"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        for log in (*work.glob(LOG), *work.glob(REFIT_LOG)):
            shutil.copy(log, draft)
        for path in draft.rglob("*.safetensors"):  # the library writes them for their owner alone
            shutil.copymode(draft / CARD, path)
        if output.exists():
            check_destination(output)
            shutil.copytree(
                output,
                draft,
                symlinks=True,
                dirs_exist_ok=True,
                ignore=lambda folder, _: FILES if Path(folder) == output else (),
            )
            shutil.rmtree(old, ignore_errors=True)
            output.rename(old)
        draft.rename(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(work)
