"""The model folder: JSON and safetensors, never a pickle."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from absacli.core.errors import UsageError
from absacli.core.labels import Schema
from absacli.core.readings import Cutoffs
from absacli.core.tasks import TASKS, Task, tasks_held_by
from absacli.core.trims import Trims
from absacli.runtime.names import ENCODER_METHODS, METHODS

FORMAT_VERSION = 2

CARD = "model.json"
WEIGHTS = "weights.safetensors"
SCALES = "scales.safetensors"
LOG = "log.jsonl"
REFIT_LOG = "refit.jsonl"
ENCODER = "encoder"
TOKENIZER = "tokenizer.json"
GENERATOR = "generator"
FILES = (CARD, WEIGHTS, SCALES, LOG, REFIT_LOG, ENCODER, GENERATOR)


@dataclass(frozen=True)
class Framing:
    """How a sentence's tokens are handed to the encoder."""

    before: list[int]
    after: list[int]
    window: int
    """The most tokens of text in one pass."""
    between: list[int] = field(default_factory=list)
    """Before a second segment."""


@dataclass(frozen=True)
class Generation:
    """How a generative model is asked, and how it answers."""

    linearizer: str = "markers"
    orders: list[str] = field(default_factory=list)
    beams: int = 1
    languages: list[str] = field(default_factory=list)
    """mBART's codes."""
    prompts: dict[str, str] = field(default_factory=dict)
    examples: list[dict[str, Any]] = field(default_factory=list)
    by_sentence: bool = True
    quantized: bool = False


@dataclass(frozen=True)
class Card:
    """What `model.json` holds."""

    method: str
    task: str
    backbone: str
    schema: Schema
    framing: Framing = field(default_factory=lambda: Framing([], [], 0))
    generation: Generation = field(default_factory=Generation)
    revision: str | None = None
    layers: int | None = None
    """How many of the backbone's it keeps, from the lowest. None is all."""
    adapter_rank: int = 0
    """Above 0, the weights adapt `backbone` from the hub. At 0, the folder holds the whole network."""
    cutoffs: Cutoffs = field(default_factory=Cutoffs)
    cut_scripts: list[str] | None = None
    """The scripts in which a term may be part of a word. None is all of them."""
    trims: Trims = field(default_factory=Trims)
    terms_vote: bool = False
    """Whether the terms' categories count towards the sentence's, for acd and acsa."""
    calibration: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A slope and a shift: by task for its confidence, and by name for valence and arousal."""
    training: dict[str, Any] = field(default_factory=dict)
    dev: dict[str, Any] = field(default_factory=dict)
    digest: str = ""
    """Of the weights, so that the card alone tells whether a compiled copy is current."""
    format_version: int = FORMAT_VERSION

    @property
    def generates(self) -> bool:
        return self.method not in ENCODER_METHODS

    @property
    def tasks(self) -> list[Task]:
        """A model does its own task, and each that is a part of it."""
        own = TASKS[self.task]
        parts = [task for task in tasks_held_by(own.elements) if not (self.generates and task.given_terms)]
        return [own] if own.given_terms else parts

    @property
    def files(self) -> list[str]:
        """What its folder must hold."""
        if not self.generates:
            whole = [f"{ENCODER}/model.safetensors", f"{ENCODER}/{TOKENIZER}"]
            return [WEIGHTS, SCALES, *([] if self.adapter_rank else whole)]
        whole = [f"{GENERATOR}/{name}" for name in ("config.json", "model*.safetensors", TOKENIZER)]
        return [
            *([WEIGHTS] if self.adapter_rank else []),
            *([] if self.adapter_rank and self.revision else whole),
        ]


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
    if card.method not in METHODS or card.task not in TASKS:
        raise not_a_model(folder, f"unknown method or task: {card.method}, {card.task}")
    if card.generates:
        from absacli.core.linearizers import linearizer_for

        for order in card.generation.orders or [""]:
            linearizer_for(TASKS[card.task], card.generation.linearizer, order)
    for name in card.files:
        if not any(folder.glob(name)):
            raise not_a_model(folder, f"it lacks {name}")
    return card


def read_log(folder: Path) -> list[dict[str, float | None]]:
    """Each epoch's figures."""
    try:
        return msgspec.json.Decoder(dict[str, float | None]).decode_lines((folder / LOG).read_bytes())
    except OSError, msgspec.DecodeError:
        raise UsageError(f"the model has no readable {LOG}", "Leave out --plot.", str(folder)) from None


def write_card(folder: Path, card: Card) -> None:
    (folder / CARD).write_bytes(
        msgspec.json.format(msgspec.json.encode(replace(card, format_version=FORMAT_VERSION))) + b"\n"
    )


def not_a_model(folder: Path, why: str) -> UsageError:
    return UsageError(
        f"not an absacli model folder ({why})",
        "Give one that `absacli train` wrote. An encoder goes to `train --backbone`, and a chat model to"
        " `predict --method llm`.",
        str(folder),
    )
