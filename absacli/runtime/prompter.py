"""Zero- and few-shot prompting: a predictor that needs no training."""

import importlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from absacli.core.categories import Categories
from absacli.core.errors import DataError, UsageError
from absacli.core.labels import Schema
from absacli.core.linearizers import linearizer_for
from absacli.core.prompts import checked_templates
from absacli.core.tasks import TASKS, get_task
from absacli.runtime.cache import folder_digest
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import Card, Generation
from absacli.runtime.generating import Writer
from absacli.runtime.names import DEFAULT_MODEL
from absacli.runtime.predictor import BasePredictor, check_precision
from absacli.runtime.schemas import SchemaSource, load_schema, records_of

DEFAULT_SHOTS = 10


class Prompter(BasePredictor):
    """`model` is a hub id or folder of a chat model, or the name that `endpoint` knows it by.

    The categories come from `schema` or `categories`, else from `examples`, else from the built-in model if
    there is a domain. `prompts` maps a language, or "" for any, to a template.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        endpoint: str | None = None,
        schema: SchemaSource | None = None,
        categories: Categories = (),
        examples: SchemaSource | None = None,
        shots: int | None = None,
        prompts: Mapping[str, str] | None = None,
        decoding: str | None = None,
        beams: int | None = None,
        max_tokens: int | None = None,
        device: str = "auto",
        precision: str | None = None,
        concurrency: int = 4,
        timeout: float = 120,
    ) -> None:
        if not (model or endpoint):
            raise UsageError(
                "prompting needs a chat model", "Give --model its hub id or folder, or --endpoint."
            )
        if endpoint and (decoding == "bag" or beams):
            raise UsageError("an endpoint has no --beams or --decoding bag", "Use a local model for those.")
        if shots and examples is None:
            raise UsageError("--shots needs records to show", "Give --examples a labelled file.")
        self.model, self.device, self.precision = model, device, check_precision(precision, generative=True)
        self.endpoint = (endpoint, model, concurrency, timeout) if endpoint else None
        self.decoding = Decoding.of(decoding, beams, max_tokens)
        self.examples = [] if examples is None else list(records_of(examples))
        self.shots, self.prompts = shots, checked_templates(prompts or {})
        self.labels = load_schema(schema, categories) or (
            None if examples is None else load_schema(self.examples)
        )

    def card_for(self, task: str | None, domain: str | None, aspects: Sequence[str]) -> Card:
        labels = self.labels or (load_schema(DEFAULT_MODEL) if domain else None)
        schema, fullest = labels or (Schema(), TASKS["e2e"])
        chosen = (
            get_task(task or ("dimasr" if fullest.dimensional else "asc")) if task or aspects else fullest
        )
        if "category" in chosen.elements and not schema.categories:
            raise UsageError(f"{chosen.name} needs categories", "Give --categories, --schema or --domain.")
        order = linearizer_for(chosen, "json").order
        usable = [r for r in self.examples if "labels" in r and all(map(chosen.held_by, r["labels"]))]
        shots = min(DEFAULT_SHOTS, len(usable) or len(self.examples)) if self.shots is None else self.shots
        if len(usable) < shots:
            raise DataError(
                f"only {len(usable)} of the examples are labelled for {chosen.name}",
                "Lower --shots, or choose another --task.",
            )
        generation = Generation(
            "json", [order], prompts=self.prompts, examples=usable[:shots], by_sentence=False
        )
        return Card("llm", chosen.name, self.model or "", schema, generation=generation)

    def writer_for(self, card: Card) -> Writer:
        if self.endpoint:
            from absacli.runtime.endpoint import Endpoint
            from absacli.runtime.endpoint_writer import EndpointWriter

            return EndpointWriter(Endpoint(*self.endpoint), card.generation, self.decoding)
        writer: Writer = self._local.for_card(card)
        return writer

    def identity(self) -> object:
        if self.endpoint:
            return self.endpoint[:2], self.decoding
        folder = importlib.import_module("absacli.models.hub").fetch(self.model)
        return folder_digest(folder), self.precision, self.decoding

    @cached_property
    def _local(self) -> Any:
        card = Card("llm", "e2e", self.model or "", Schema())
        files = importlib.import_module("absacli.models.generator_files")
        return files.open_writer(card, None, self.device, self.precision, self.decoding)
