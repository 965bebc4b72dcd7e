"""Getting a pretrained model's files, and loading them without transformers' chatter."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers

from absacli.core.errors import UsageError, shown
from absacli.runtime.catalog import download, is_hub_id

_SMALL_FILES = [
    *("config.json", "generation_config.json", "tokenizer*", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.*", "merges.txt", "*.model", "*.spm", "chat_template.*"),
]


def fetch(name: str, revision: str | None = None) -> Path:
    """The folder of a local model, or of a hub one in the hub's cache."""
    if Path(name).is_dir():
        return Path(name)
    if not is_hub_id(name):
        raise UsageError(f"there is no model {shown(name, 200)}", "Give a folder or a hub id.")
    folder = download(name, [*_SMALL_FILES, "model*.safetensors", "model.safetensors.*"], _is_whole, revision)
    if not _is_whole(folder):  # an older repository; torch reads only its tensors
        folder = download(name, [*_SMALL_FILES, "pytorch_model*.bin*"], _is_whole, revision)
    return folder


def _is_whole(folder: Path) -> bool:
    kinds = (
        ["config.json"],
        ["model*.safetensors", "pytorch_model*.bin"],
        ["tokenizer.json", "vocab.*", "*.model"],
    )
    return all(any(any(folder.glob(pattern)) for pattern in patterns) for patterns in kinds)


@contextmanager
def quiet() -> Iterator[None]:
    settings = transformers.logging
    verbosity, bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        settings.set_verbosity(verbosity)
        if bars:
            settings.enable_progress_bar()
