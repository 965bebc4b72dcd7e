"""The cache folder, and telling whether an entry in it is still what was written."""

import hashlib
import os
from pathlib import Path

import msgspec

MANIFEST = "manifest.json"


def cache_folder() -> Path:
    if chosen := os.environ.get("ABSACLI_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("absacli", appauthor=False)


def digest_of(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path) -> str:
    """Of the files that a model is made of, wherever the folder lies."""
    kinds = (".json", ".safetensors", ".bin", ".model", ".jinja", ".txt")
    files = sorted(path for path in folder.rglob("*") if path.suffix in kinds and path.is_file())
    return digest_of([file_digest(path) for path in files])


def seal(entry: Path) -> None:
    """Put the files on the disk, and note what they are."""
    noted = {}
    for path in entry.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        noted[path.name] = (_stamp(path), file_digest(path))
    (entry / MANIFEST).write_bytes(msgspec.json.encode(noted))


def is_sound(entry: Path, thorough: bool = False) -> bool:
    """Unless `thorough`, a file is read only if its size or time has changed."""
    try:
        noted = msgspec.json.decode((entry / MANIFEST).read_bytes(), type=dict[str, tuple[str, str]])
        return bool(noted) and all(
            (not thorough and _stamp(entry / name) == stamp) or file_digest(entry / name) == digest
            for name, (stamp, digest) in noted.items()
        )
    except OSError, ValueError:
        return False


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
