"""The cache of compiled models."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from absacli.core.errors import AbsaError
from absacli.runtime.folder import Card

GRAPH_VERSION = 2
"""Raise it whenever the same weights would compile to another graph."""

PROBE_GRAPH = "probe.onnx"
"""One int8 layer that sums half of `PROBE_SIZE` inputs, as near to overflow as a model's layer can come."""
PROBE_SIZE = 64


def cache_folder() -> Path:
    if chosen := os.environ.get("ABSACLI_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("absacli", appauthor=False)


def compiled_folder(card: Card) -> Path:
    """Named by content, so a model that moves is not compiled again, and one that changes is."""
    identity = repr((GRAPH_VERSION, card.digest, card.backbone, card.revision, card.adapter_rank))
    return cache_folder() / hashlib.sha256(identity.encode()).hexdigest()[:20]


def ensure_compiled(folder: Path, card: Card) -> Path:
    """Compiling needs torch, so another process does it, and this one stays small."""
    target = compiled_folder(card)
    if not target.exists():
        # -P: a Python file in the working folder must not be imported.
        command = [sys.executable, "-P", "-m", "absacli", "model", "prepare", str(folder.resolve())]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode:
            raise AbsaError("the model could not be prepared", "Its cause is on standard error, above.")
    return target
