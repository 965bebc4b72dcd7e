"""Finding a model by its folder, built-in name or hub id."""

import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from absacli.core.errors import AbsaError, UsageError, first_line, shown
from absacli.runtime.folder import CARD, ENCODER, FILES, GENERATOR, TOKENIZER, read_card
from absacli.runtime.names import DEFAULT_MODEL

log = logging.getLogger(__name__)

BUILTIN = Path(__file__).parent.parent / "builtin"


def builtin_names() -> list[str]:
    return sorted(card.parent.name for card in BUILTIN.glob(f"*/{CARD}"))


def find_model(name: str | os.PathLike[str]) -> Path:
    """A user's own model wins over a built-in one of its name. The default is the same in any folder."""
    if name == DEFAULT_MODEL or (name in builtin_names() and not Path(name, CARD).exists()):
        return BUILTIN / name
    if Path(name).exists():
        return Path(name)
    if isinstance(name, str) and is_hub_id(name, with_owner=True):
        return download(name, [*FILES, f"{ENCODER}/*", f"{GENERATOR}/*"], _is_whole)
    raise UsageError(
        f"there is no model {shown(os.fspath(name), 200)}",
        f"Give a model folder, a hub id, or a built-in name: {', '.join(builtin_names())}.",
    )


def _is_whole(folder: Path) -> bool:
    try:
        read_card(folder)
    except UsageError:
        return False
    return True


def is_hub_id(name: str, with_owner: bool = False) -> bool:
    """A name under a folder that exists is a mistyped path, and is not sent to the hub."""
    owner, _, _ = name.rpartition("/")
    shaped = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII) is not None
    return shaped and (not Path(owner).is_dir() if owner else not with_owner)


def download(
    repo: str, patterns: list[str], whole: Callable[[Path], bool], revision: str | None = None
) -> Path:
    """A hub repository's files. If the hub's cache has them `whole`, no connection is tried."""
    from huggingface_hub import errors, snapshot_download

    damaged = []
    with suppress(OSError):
        cached = Path(
            snapshot_download(repo, revision=revision, allow_patterns=patterns, local_files_only=True)
        )
        damaged = [path.relative_to(cached).as_posix() for path in cached.rglob("*") if _is_damaged(path)]
        if whole(cached) and not damaged:  # it is also given a download that was cut off
            return cached
    log.info("downloading %s; this is done once", repo)
    try:
        if damaged:
            snapshot_download(repo, revision=revision, allow_patterns=damaged, force_download=True)
        return Path(snapshot_download(repo, revision=revision, allow_patterns=patterns))
    except errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError:
        raise UsageError(
            f"there is no folder {shown(repo, 200)}, and the Hugging Face hub has no such model",
            "Check the name; a private model needs HF_TOKEN.",
        ) from None
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise AbsaError(
            f"can't download {repo} from the Hugging Face hub ({first_line(error.__cause__ or error)})",
            "Check the name and the network. After one `absacli model prepare`, no network is needed.",
        ) from None


def _is_damaged(path: Path) -> bool:
    """The hub's client trusts any file that is there, even one that a crash cut short."""
    from safetensors import SafetensorError, safe_open

    try:
        if path.suffix == ".safetensors":
            safe_open(path, "numpy")
        elif path.name == TOKENIZER:
            msgspec.json.decode(path.read_bytes(), type=msgspec.Raw)
        elif path.suffix == ".json":
            json.loads(path.read_bytes())  # a configuration may hold Infinity
    except SafetensorError, ValueError:
        return True
    return False
