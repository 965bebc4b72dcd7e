"""The model folder: JSON and safetensors, never a pickle."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from absacli.core.errors import UsageError
from absacli.core.labels import Schema
from absacli.core.span_decoder import Cutoffs
from absacli.core.tasks import TASKS, Task, tasks_held_by

FORMAT_VERSION = 1

CARD = "model.json"
WEIGHTS = "weights.safetensors"
SCALES = "scales.safetensors"
LOG = "log.jsonl"
ENCODER = "encoder"
TOKENIZER = "tokenizer.json"
FILES = (CARD, WEIGHTS, SCALES, LOG, ENCODER)


@dataclass(frozen=True)
class Framing:
    """How a sentence's tokens are handed to the encoder."""

    before: list[int]
    after: list[int]
    window: int
    """The most tokens of text in one pass."""


@dataclass(frozen=True)
class Card:
    """What `model.json` holds."""

    method: str
    task: str
    backbone: str
    schema: Schema
    framing: Framing
    revision: str | None = None
    adapter_rank: int = 0
    """Above 0, the weights adapt `backbone` from the hub. At 0, the folder holds the whole encoder."""
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    calibration: dict[str, tuple[float, float]] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    dev: dict[str, Any] = field(default_factory=dict)
    digest: str = ""
    """Of the weights, so that the card alone tells whether a compiled copy is current."""
    format_version: int = FORMAT_VERSION

    @property
    def tasks(self) -> list[Task]:
        """A model does its own task, and each that is a part of it."""
        own = TASKS[self.task]
        return [own] if own.given_terms else tasks_held_by(own.elements)


def read_card(folder: Path) -> Card:
    try:
        written = msgspec.json.decode((folder / CARD).read_bytes(), type=dict)
        version = msgspec.convert(written.get("format_version"), int)
        if version > FORMAT_VERSION:
            raise UsageError(
                f"the model has format version {version}, and this absacli reads up to {FORMAT_VERSION}",
                "Upgrade absacli.",
                str(folder),
            )
        card = msgspec.convert(written, Card)
    except OSError as error:
        raise not_a_model(folder, f"{CARD}: {error.strerror}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise not_a_model(folder, f"{CARD}: {error}") from None
    if card.method != "span" or card.task not in TASKS:
        raise not_a_model(folder, f"unknown method or task: {card.method}, {card.task}")
    for name in (
        WEIGHTS,
        SCALES,
        *([] if card.adapter_rank else [f"{ENCODER}/model.safetensors", f"{ENCODER}/{TOKENIZER}"]),
    ):
        if not (folder / name).exists():
            raise not_a_model(folder, f"it lacks {name}")
    return card


def write_card(folder: Path, card: Card) -> None:
    (folder / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")


def not_a_model(folder: Path, why: str) -> UsageError:
    return UsageError(
        f"not an absacli model folder ({why})",
        "Give a folder that `absacli train` wrote; a plain encoder goes to `train --backbone`.",
        str(folder),
    )
