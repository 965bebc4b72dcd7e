"""A loaded model, which turns a stream of records into a stream of predicted ones."""

import importlib
import logging
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from absacli.core.categories import Categories, Category
from absacli.core.errors import UsageError, unknown
from absacli.core.record import FAILURES, Record, as_records
from absacli.runtime import encoder_predicting
from absacli.runtime.cache import folder_digest
from absacli.runtime.catalog import find_model
from absacli.runtime.categorizing import Categorizer
from absacli.runtime.chunks import chunks, live_chunks
from absacli.runtime.compiled import GRAPH_VERSION
from absacli.runtime.decoding import Decoding
from absacli.runtime.embedder import Embedder
from absacli.runtime.engine import Engine
from absacli.runtime.folder import Card, read_card
from absacli.runtime.hardware import has_gpu
from absacli.runtime.names import DEFAULT_MODEL
from absacli.runtime.questions import Asker
from absacli.runtime.windows import Windower

if TYPE_CHECKING:
    from absacli.runtime.generating import Writer

log = logging.getLogger(__name__)


class BasePredictor(ABC):
    own_categories: Sequence[Category] = ()
    """A user's, to be matched by their meaning."""

    @abstractmethod
    def card_for(self, task: str | None, domain: str | None, aspects: Sequence[str]) -> Card: ...

    @abstractmethod
    def writer_for(self, card: Card) -> Writer: ...

    @abstractmethod
    def identity(self) -> object:
        """All that decides its answers, besides the card."""

    def predict(
        self,
        records: Iterable[str | Mapping[str, Any]],
        *,
        task: str | None = None,
        domain: str | None = None,
        aspects: Sequence[str] = (),
        live: bool = False,
    ) -> Iterator[Record]:
        """Each text or record, in order, as a new record with `predictions`.

        With `live`, another thread reads `records`, so that a slow source gets each answer at once.
        """
        card = self.card_for(task, domain, aspects)
        asker = Asker(card, task, domain, aspects, self.own_categories)
        if domain and not card.schema.named_domains:
            log.warning("these labels have no domains, so the domain changes nothing")
        predicted = self._stream(
            (live_chunks if live else chunks)(as_records(records, asker.check)), card, asker
        )
        return _failures_counted(predicted) if card.generates else predicted

    def _stream(self, stream: Iterator[list[Record]], card: Card, asker: Asker) -> Iterator[Record]:
        from absacli.runtime.generating import generated

        writer = self.writer_for(card)
        for chunk in stream:
            yield from generated(chunk, card, asker, writer)


def _failures_counted(records: Iterator[Record]) -> Iterator[Record]:
    failed = Counter[str]()
    for record in records:
        failed.update(status for status in FAILURES if record.get("status") == status)
        yield record
    for status, count in failed.items():
        log.warning('records marked "status": "%s": %s', status, f"{count:,}")


class Predictor(BasePredictor):
    """`model` is a folder, a built-in name or a hub id. Its weights are loaded when they are first needed.

    An encoder runs in int8 on the processor, or in fp32 through torch on a GPU if there is one.
    `categories` are the user's own: their names, or a file.
    `decoding`, `beams` and `max_tokens` are for a generative model, and `threads` for int8.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        categories: Categories | os.PathLike[str] | None = None,
        device: str = "auto",
        precision: str | None = None,
        decoding: str | None = None,
        beams: int | None = None,
        max_tokens: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.folder, self.threads = find_model(model), threads
        self.card = read_card(self.folder)
        if categories is not None:
            from absacli.formats.categories import load_categories

            self.own_categories = load_categories(categories)
        self.device, self.precision = device, check_precision(precision, self.card.generates)
        self.decoding = Decoding.of(decoding, beams, max_tokens)
        if self.card.generates:
            return
        if decoding or beams or max_tokens:
            raise UsageError(
                f"a {self.card.method} model generates nothing",
                "Leave out --decoding, --beams and --max-tokens.",
            )
        if precision == "int8" and device not in ("auto", "cpu"):
            raise UsageError("int8 runs on the processor only", "Leave out --device or --precision.")
        on_processor = device == "cpu" or (device == "auto" and not has_gpu())
        self.precision = precision or ("int8" if on_processor else "fp32")

    def card_for(self, task: str | None, domain: str | None, aspects: Sequence[str]) -> Card:
        return self.card

    def writer_for(self, card: Card) -> Writer:
        return self._writer

    def identity(self) -> object:
        return folder_digest(self.folder), GRAPH_VERSION, self.precision, self.decoding, *self.own_categories

    def _stream(self, stream: Iterator[list[Record]], card: Card, asker: Asker) -> Iterator[Record]:
        if not card.generates:
            yield from encoder_predicting.predicted(stream, card, asker, *self._parts, self._categorizer)
        else:
            yield from super()._stream(stream, card, asker)

    @cached_property
    def _parts(self) -> tuple[Engine, Windower]:
        return encoder_predicting.open_parts(
            self.folder, self.card, self.device, str(self.precision), self.threads
        )

    @cached_property
    def _categorizer(self) -> Categorizer | None:
        if not self.own_categories:
            return None
        return Categorizer(self.own_categories, self.card.schema.categories, Embedder(self.threads))

    @cached_property
    def _writer(self) -> Writer:
        files = importlib.import_module("absacli.models.generator_files")
        writer: Writer = files.open_writer(self.card, self.folder, self.device, self.precision, self.decoding)
        return writer


def check_precision(precision: str | None, generative: bool) -> str | None:
    choices = ("fp32", "bf16") if generative else ("int8", "fp32")
    if precision not in (None, *choices):
        raise unknown("precision for this model:", str(precision), choices)
    return precision
