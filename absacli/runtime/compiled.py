"""The cache of compiled models."""

import importlib
import subprocess
import sys
from pathlib import Path

from absacli.core.errors import AbsaError
from absacli.runtime.cache import cache_folder, digest_of, is_sound
from absacli.runtime.folder import Card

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
    """Compiling needs torch, so another process does it, and this one stays small."""
    target = compiled_folder(card)
    if is_sound(target):
        return target
    if "torch" in sys.modules:  # it is paid for already
        importlib.import_module("absacli.training.export").prepare(folder)
    else:
        # -P: a Python file in the working folder must not be imported.
        command = [sys.executable, "-P", "-m", "absacli", "model", "prepare", str(folder.resolve())]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode:
            raise AbsaError("the model could not be prepared", "Its cause is on standard error, above.")
    return target
