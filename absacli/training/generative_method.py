"""The generative methods, as the loop trains them: `seq2seq`, `dlo`, `mvp` and `llm`."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from absacli.core.answers import Job
from absacli.core.errors import DataError, UsageError, shown
from absacli.core.labels import Schema, domain_of
from absacli.core.languages import mbart_code
from absacli.core.linearizers import ORDER_FIELD, linearizer_for
from absacli.core.prompts import checked_templates
from absacli.core.record import Opinion, Record, lang_of
from absacli.core.sentences import split_record
from absacli.core.spans import position
from absacli.core.tasks import SPAN_KEYS, TASKS, Task
from absacli.data.groups import Group, draw_one_each
from absacli.evaluation.metrics import headline
from absacli.models.generator import Example, LocalWriter
from absacli.models.generator_files import (
    add_adapter,
    base_folder,
    can_quantize,
    load_generator,
    save_generator,
)
from absacli.models.layers import pool_dropout
from absacli.models.precision import has_bf16
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import Card, Generation, read_card
from absacli.runtime.generating import generated, views_of
from absacli.runtime.questions import Asker
from absacli.training.data import Data
from absacli.training.loop import adamw
from absacli.training.orders import lowest_entropy_orders
from absacli.training.settings import RECIPES, Settings

log = logging.getLogger(__name__)

MAX_TOKENS = 4096
DLO_BEAMS = 5


class GenerativeMethod:
    def __init__(self, settings: Settings, start: Path | None, data: Data, device: torch.device) -> None:
        task, is_llm = TASKS[str(settings.task)], settings.method == "llm"
        self.task, self.groups, self.dev = (
            task,
            _annotated(data.groups, task),
            [r for r in data.dev if _holds(r, task)],
        )
        records = [record for group in self.groups for record in group]
        card = _card(settings, start, data.labelled, device)
        self.base = base_folder(card, start)
        rank = card.adapter_rank or (8 * is_llm if settings.lora is None else settings.lora)
        self.bf16 = has_bf16(device)
        frozen = torch.bfloat16 if rank and self.bf16 and is_llm else torch.float32
        self.generator = generator = load_generator(card, start, device, frozen)
        if not start and not Path(card.backbone).is_dir():  # the hub's cache names a folder by its commit
            generator.card = replace(generator.card, revision=self.base.name)
        if start and not card.adapter_rank:  # its network is no longer the hub's
            generator.card = replace(generator.card, revision=None)
        for record in (*records, *self.dev):
            _check_language(record, generator.card)
        if settings.method in ("dlo", "mvp") and not (start and read_card(start).task == task.name):
            orders = lowest_entropy_orders(generator, task, list(self._targets(records)), settings.views)
            generator.card = replace(
                generator.card, generation=replace(generator.card.generation, orders=orders)
            )
        if rank and not card.adapter_rank:
            add_adapter(generator, rank)
        if device.type == "cpu":
            pool_dropout(generator.network)
        is_bart = "bart" in generator.network.config.model_type
        self.uses_adafactor = settings.method == "seq2seq" and not (is_bart or rank)
        self.constant_rate = settings.method == "seq2seq"
        self.settings = replace(
            settings,
            backbone=card.backbone,
            lora=rank,
            learning_rate=settings.learning_rate or (2e-4 if rank else 1e-5 if is_bart else 1e-4),
        )
        self._longest, self._warned = 0, False

    @property
    def card(self) -> Card:
        return self.generator.card

    @property
    def network(self) -> nn.Module:
        return self.generator.network  # type: ignore[no-any-return]

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        rate = self.settings.learning_rate
        if self.uses_adafactor:
            from transformers.optimization import Adafactor

            return Adafactor(weights, rate, scale_parameter=False, relative_step=False)
        return adamw([{"params": weights, "lr": rate}])

    def examples(self, rng: random.Random) -> list[Example]:
        generator, examples = self.generator, []
        for job, opinions in self._targets(draw_one_each(self.groups, rng)):
            asked = generator.input(job)
            for form in job.linearizers:
                pieces = form.pieces(form.arranged(job.text, opinions))
                examples.append(Example(asked, generator.vocabulary.answer(pieces)))
        room = min(generator.max_positions, MAX_TOKENS)
        kept = [e for e in examples if max(len(e.input.source), len(e.input.prompt) + len(e.target)) <= room]
        if not kept:
            raise DataError(f"every record is over {room:,} tokens long", "Split them into sentences.")
        if len(kept) < len(examples) and not self._warned:
            log.warning("left out %d examples of over %d tokens", len(examples) - len(kept), room)
        self._longest, self._warned = max(len(each.target) for each in kept), True
        return kept

    def length(self, example: Example) -> int:
        return len(example.input.source) + len(example.input.prompt) + len(example.target)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        return self.generator.loss(batch)

    def evaluate(self) -> float:
        # An early epoch may never end its answers, and need not be waited for.
        limit = min(self._longest + 16, Decoding.max_tokens) if self._longest else Decoding.max_tokens
        writer = LocalWriter(self.generator, Decoding(max_tokens=limit))
        with torch.autocast(self.generator.network.device.type, torch.bfloat16, enabled=self.bf16):
            predicted = list(generated(self.dev, self.card, Asker(self.card), writer))
        return headline(predicted, self.task)

    def fitted(self, score: float) -> Card:
        return replace(
            self.card, dev={"records": len(self.dev), self.task.measure: {self.task.name: round(score, 4)}}
        )

    def save(self, folder: Path, card: Card) -> None:
        self.generator.card = card
        save_generator(self.generator, folder, self.base)

    def _targets(self, records: Sequence[Record]) -> Iterator[tuple[Job, list[Opinion]]]:
        """A sentence at a time, as in prediction, where it is plain which one holds each opinion."""
        card = self.card
        for record in records:
            own = card
            if card.method == "seq2seq" and ORDER_FIELD in record:
                order = linearizer_for(self.task, card.generation.linearizer, str(record[ORDER_FIELD])).order
                own = replace(card, generation=replace(card.generation, orders=[order]))
            for part in split_record(record) or [record]:
                labels = [_as_in_text(opinion, part["text"]) for opinion in part["labels"]]
                asked = [(each, [each]) for each in labels] if self.task.given_terms else [(None, labels)]
                for given, opinions in asked:
                    yield from ((job, opinions) for job in views_of(own, part, domain_of(record), given))


def _card(settings: Settings, start: Path | None, records: list[Record], device: torch.device) -> Card:
    task, is_llm = TASKS[str(settings.task)], settings.method == "llm"
    method = str(settings.method)
    card = (
        read_card(start)
        if start
        else Card(method, task.name, settings.backbone or RECIPES[method].backbone, Schema())
    )
    if start and settings.lora not in (None, card.adapter_rank) and card.adapter_rank:
        raise UsageError(f"--init has an adapter of rank {card.adapter_rank}", "Leave out --lora.")
    before = card.generation if start else Generation("json" if is_llm else "markers")
    marked = Counter(str(record[ORDER_FIELD]) for record in records if ORDER_FIELD in record)
    order = settings.order or next((order for order, _ in marked.most_common(1)), None)
    form = linearizer_for(task, settings.linearizer or before.linearizer, order)
    quantized = (
        before.quantized
        if start
        else is_llm and settings.lora != 0 and device.type == "cuda" and can_quantize()
    )
    if settings.quantize and settings.lora == 0:
        raise UsageError("4-bit weights can't be trained themselves", "Give --lora a rank above 0.")
    generation = replace(
        before,
        linearizer=form.style,
        orders=before.orders if start and card.task == task.name and not order else [form.order],
        beams=DLO_BEAMS if settings.method == "dlo" else 1,
        prompts=checked_templates(settings.prompts or {}) or before.prompts,
        quantized=quantized if settings.quantize is None else settings.quantize,
    )
    schema = card.schema.grown(records, "category" in task.elements)
    return replace(card, task=task.name, schema=schema, generation=generation)


def _holds(record: Record, task: Task) -> bool:
    has_categories = "category" not in task.elements or all(o.get("category") for o in record["labels"])
    return has_categories and all(map(task.held_by, record["labels"]))


def _annotated(groups: list[Group], task: Task) -> list[Group]:
    """A target can't leave an element out."""
    kept = [[record for record in group if _holds(record, task)] for group in groups]
    if left_out := sum(map(len, groups)) - sum(map(len, kept)):
        log.warning("left out %s records that are not fully annotated for %s", f"{left_out:,}", task.name)
    if not any(record["labels"] for group in kept for record in group):
        raise DataError(f"no record is fully annotated for {task.name}", "Choose another --task.")
    return list(filter(None, kept))


def _as_in_text(opinion: Opinion, text: str) -> Opinion:
    """The decoder can only copy, so a term that differs in case is taught as the text has it."""
    places = {element: position(text, opinion, element) for element in SPAN_KEYS}
    return opinion | {element: text[slice(*place)] for element, place in places.items() if place}


def _check_language(record: Record, card: Card) -> None:
    try:
        if card.generation.languages:
            mbart_code(lang_of(record), card.generation.languages)
    except DataError as error:
        raise DataError(error.cause, error.fix, f"record {shown(record['id'])}") from None
