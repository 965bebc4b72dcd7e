"""Aspect-based sentiment analysis in any language.

Each name is imported at its first use, so that reading and predicting never pay for torch.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from absacli.core.errors import AbsaError
    from absacli.data.balance import balance
    from absacli.data.code_switch import code_switch
    from absacli.data.reorder import reorder
    from absacli.evaluation.analysis import errors
    from absacli.evaluation.scoring import score, scores
    from absacli.formats.reading import read
    from absacli.formats.writing import write
    from absacli.runtime.cluster import ClusterPredictor
    from absacli.runtime.constraining import Constrainer
    from absacli.runtime.predictor import Predictor
    from absacli.runtime.prompter import Prompter
    from absacli.runtime.summarizing import summarize
    from absacli.runtime.translating import translations
    from absacli.training.run import train

__all__ = [
    "AbsaError",
    "ClusterPredictor",
    "Constrainer",
    "Predictor",
    "Prompter",
    "balance",
    "code_switch",
    "errors",
    "read",
    "reorder",
    "score",
    "scores",
    "summarize",
    "train",
    "translations",
    "write",
]

_HOMES = {
    "AbsaError": "core.errors",
    "Predictor": "runtime.predictor",
    "ClusterPredictor": "runtime.cluster",
    "Prompter": "runtime.prompter",
    "Constrainer": "runtime.constraining",
    "reorder": "data.reorder",
    "balance": "data.balance",
    "code_switch": "data.code_switch",
    "translations": "runtime.translating",
    "read": "formats.reading",
    "errors": "evaluation.analysis",
    "score": "evaluation.scoring",
    "scores": "evaluation.scoring",
    "summarize": "runtime.summarizing",
    "train": "training.run",
    "write": "formats.writing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'absacli' has no attribute {name!r}")
    return getattr(importlib.import_module(f"absacli.{_HOMES[name]}"), name)
