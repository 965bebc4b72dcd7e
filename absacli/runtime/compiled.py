"""The cache of compiled models."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from absacli.core.errors import AbsaError, first_line
from absacli.runtime.cache import cache_folder, digest_of, is_sound
from absacli.runtime.folder import Card
from absacli.runtime.hardware import usable_cores

if TYPE_CHECKING:
    from absacli.runtime.engine import Engine
    from absacli.runtime.lazy_tokenizer import LazyTokenizer

GRAPH_VERSION = 3
"""Raise it whenever the same weights would compile to another graph."""

PROBE_GRAPH = "probe.onnx"
"""One int8 layer that sums half of `PROBE_SIZE` inputs, as near to overflow as a model's layer can come."""
PROBE_SIZE = 64


def compiled_folder(card: Card) -> Path:
    """Named by content, so a model that moves is not compiled again, and one that changes is."""
    return cache_folder() / digest_of(
        (GRAPH_VERSION, card.digest, card.backbone, card.revision, card.adapter_rank)
    )


def ensure_compiled(folder: Path, card: Card) -> Path:
    return ensure_built(compiled_folder(card), str(folder.resolve()))


def ensure_built(target: Path, name: str) -> Path:
    """Compiling needs torch, so another process does it, and this one stays small."""
    if is_sound(target):
        return target
    if "torch" in sys.modules:  # it is paid for already
        importlib.import_module("absacli.training.export").prepare(name)
    else:
        # -P: a Python file in the working folder must not be imported.
        command = [sys.executable, "-P", "-m", "absacli", "model", "prepare", name]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode:
            raise AbsaError("the model could not be prepared", "Its cause is on standard error, above.")
    return target


def opened(compiled: Path, threads: int | None, name: str = "") -> tuple[Engine, LazyTokenizer]:
    from absacli.runtime.lazy_tokenizer import LazyTokenizer
    from absacli.runtime.onnx_engine import OnnxEngine

    try:
        with ThreadPoolExecutor(1) as helper:
            engine = helper.submit(OnnxEngine, compiled, threads or usable_cores())
            tokenizer = LazyTokenizer(compiled)
            return engine.result(), tokenizer
    except Exception as error:  # neither library has an error class of its own to catch
        cause = f"the compiled model can't be loaded ({first_line(error)})"
        fix = f"Run `absacli model prepare --force {name}".rstrip() + "`."
        raise AbsaError(cause, fix, str(compiled)) from None
