"""The encoder methods, as the loop trains them: `span`, `classifier`, `hier-gcn` and `va`."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from absacli.core.labels import Schema
from absacli.core.readings import Cutoffs
from absacli.core.record import Record
from absacli.core.tasks import DIMENSIONS, TASKS, Task
from absacli.data.groups import draw_one_each
from absacli.data.variation import vary
from absacli.models.encoder_model import EncoderModel, TorchEngine
from absacli.models.int8_base import Int8Base
from absacli.models.layers import LoraLinear, add_adapters, pool_dropout
from absacli.models.network import Network
from absacli.models.paper_networks import HierGcn, PaperNetwork
from absacli.models.precision import has_bf16, trains_in_int8
from absacli.models.span_loss import SpanLoss
from absacli.models.span_network import SpanNetwork
from absacli.models.targets import Example, examples_by_term, examples_of
from absacli.runtime.encoder_predicting import READERS
from absacli.runtime.folder import Card, read_card
from absacli.runtime.questions import Asker
from absacli.training import tuning
from absacli.training.data import Data
from absacli.training.habits import with_habits
from absacli.training.loop import adamw
from absacli.training.pace import pace_of
from absacli.training.quantize import channel_scales
from absacli.training.settings import RECIPES, Settings

PAPERS_CUTOFF = 0.5
CALIBRATION_WINDOWS = 200


class EncoderMethod:
    constant_rate = False

    def __init__(self, settings: Settings, start: Path | None, data: Data, device: torch.device) -> None:
        self.task, self.groups, self.dev = TASKS[str(settings.task)], data.groups, data.dev
        self.model = model = _model(settings, start, data.labelled, device)
        self.is_ours, self.bf16, network = settings.method == "span", has_bf16(device), model.network
        rank = _choose_weights(model, settings, fresh=start is None)
        if self.is_ours:
            model.card = with_habits(model.card, data.labelled, model.windower)
        if isinstance(network, HierGcn):
            network.count(self.examples(random.Random(0)))
        if device.type == "cpu":
            pool_dropout(network)
        network.to(device)
        if rank and trains_in_int8(device):
            self._freeze_in_int8()
        assert isinstance(network, SpanNetwork | PaperNetwork) and settings.batch_size
        self._loss = (
            SpanLoss(network, model.card.schema, self.task)
            if isinstance(network, SpanNetwork)
            else network.loss
        )
        before = read_card(start) if start and self.is_ours else None
        pace = pace_of(model.card, before, len(self.groups), settings.batch_size, network.hidden, rank)
        self.head_rate = pace.head_rate
        # Confidence fitted on records that the model has learnt would be too high.
        self.kept_lines = before.calibration if before and not data.held else {}
        self.settings = replace(
            settings,
            backbone=model.card.backbone,
            layers=model.card.layers,
            lora=rank,
            epochs=settings.epochs or pace.epochs,
            learning_rate=settings.learning_rate or pace.rate,
        )

    @property
    def card(self) -> Card:
        return self.model.card

    @property
    def network(self) -> Network:
        return self.model.network

    def optimizer(self) -> torch.optim.Optimizer:
        rate = self.settings.learning_rate
        parts = (self.network.encoder, rate), (self.network.heads, self.head_rate or rate)
        return adamw(
            [{"params": [w for w in part.parameters() if w.requires_grad], "lr": lr} for part, lr in parts]
        )

    def examples(self, rng: random.Random) -> list[Example]:
        records = draw_one_each(self.groups, rng)
        return self._examples(vary(records, rng) if self.is_ours else records)

    def length(self, example: Example) -> int:
        return len(example.ids)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        return self._loss(batch)

    def evaluate(self) -> float:
        read_for = self._reads()
        return tuning.dev_score(read_for(self.task), self._with_cutoffs(read_for, [self.task]), self.task)

    def fitted(self, score: float) -> Card:
        """The card with all that is fitted on dev, and the scores that the model then has."""
        tasks, read_for = self.card.tasks, self._reads()
        card = self._with_cutoffs(read_for, tasks)
        if self.is_ours and self.task.dimensional and not self.settings.refit:  # a refit learns dev's scale
            given = TASKS["dimasr"]
            card = replace(card, calibration=tuning.rescaling(read_for(given), card, given))
        scores: dict[str, dict[str, float]] = defaultdict(dict)
        for task in tasks:
            scores[task.measure][task.name] = round(tuning.dev_score(read_for(task), card, task), 4)
        lines = {
            task.name: self.kept_lines.get(task.name) or tuning.calibration(read_for(task), card, task)
            for task in tasks
            if task.measure == "f1"
        }
        return replace(card, calibration=card.calibration | lines, dev={"records": len(self.dev), **scores})

    def save(self, folder: Path, card: Card) -> None:
        self.model.card = card
        if not card.adapter_rank:
            self.model.merge()
        self.model.save(folder, self._channel_scales(CALIBRATION_WINDOWS))

    def _with_cutoffs(self, read_for: Callable[[Task], tuning.Read], tasks: Sequence[Task]) -> Card:
        if self.is_ours:
            return tuning.with_cutoffs(read_for, self.card, tasks)
        return replace(self.card, cutoffs=Cutoffs(mentioned=PAPERS_CUTOFF))

    def _channel_scales(self, windows: int) -> dict[str, Tensor]:
        rng = random.Random(0)
        sample = draw_one_each(rng.sample(self.groups, min(len(self.groups), windows)), rng)
        return channel_scales(self.network.eval(), self._examples(sample)[:windows])

    def _freeze_in_int8(self) -> None:
        scales = self._channel_scales(CALIBRATION_WINDOWS // 4)
        for name, layer in self.network.named_modules():
            if isinstance(layer, LoraLinear) and name in scales:
                layer.stand_in = Int8Base(layer.base.weight.data, layer.base.bias, scales[name])

    def _examples(self, records: Sequence[Record]) -> list[Example]:
        schema, windower = self.model.card.schema, self.model.windower
        make = examples_by_term if self.card.method == "va" else examples_of
        return [example for record in records for example in make(record, self.task, schema, windower)]

    def _reads(self) -> Callable[[Task], tuning.Read]:
        """The dev readings for a task. Tasks that ask the network the same share them."""
        reads: dict[tuple[bool, bool], tuning.Read] = {}

        def read_for(task: Task) -> tuning.Read:
            if (kind := (task.given_terms, task.paired)) not in reads:
                reads[kind] = self._read(self.dev, task)
            return reads[kind]

        return read_for

    def _read(self, records: Sequence[Record], task: Task) -> tuning.Read:
        card = self.model.card
        asker = Asker(card, task.name)
        if task.given_terms:
            records = [record for record in records if all(map(task.held_by, record["labels"]))]
        questions = [asker.ask(record, self.model.windower) for record in records]
        reader = READERS[card.method](TorchEngine(self.network, self.bf16), card)
        readings = reader.start([question.job for question in questions])
        return list(zip(questions, readings, strict=True))


def _model(
    settings: Settings, start: Path | None, records: list[Record], device: torch.device
) -> EncoderModel:
    method, task = str(settings.method), TASKS[str(settings.task)]
    before = read_card(start) if start else None
    schema = (before.schema if before else Schema()).grown(records, "category" in task.elements)
    if not start:
        recipe = RECIPES[method]
        backbone = settings.backbone or recipe.backbone
        layers = settings.layers or (recipe.layers if backbone == recipe.backbone else None)
        model = EncoderModel.new(method, task, schema, backbone, layers, device)
    else:
        model = EncoderModel.load(start, device, settings.layers)
        model.grow(task, schema)
    knew_dimensions = before and TASKS[before.task].dimensional
    if task.dimensional and not knew_dimensions and isinstance(model.network, SpanNetwork):
        rated = (opinion for record in records for opinion in record["labels"] if task.held_by(opinion))
        model.network.centre(torch.tensor([[float(o[name]) for name in DIMENSIONS] for o in rated]).mean(0))
    return model


def _choose_weights(model: EncoderModel, settings: Settings, fresh: bool) -> int:
    """Set which of the encoder's weights are trained, and return the adapter's rank."""
    rank, recipe = model.card.adapter_rank, RECIPES[model.card.method]
    if settings.lora is not None:
        rank = settings.lora
    elif fresh and model.card.backbone == recipe.backbone and not settings.learning_rate:
        rank = recipe.lora  # a rate given alone is meant for the whole encoder
    if rank and rank == model.card.adapter_rank:
        return rank
    model.merge()
    encoder = model.network.encoder
    if not rank:
        # Frozen embeddings save most of the optimizer's work, and keep unseen languages' words in line.
        encoder.requires_grad_(True).get_input_embeddings().requires_grad_(False)
        return 0
    add_adapters(encoder, rank)
    # Only a hub encoder can be fetched again, and only a user who asks for an adapter expects that.
    if fresh and model.card.revision and settings.lora:
        model.card = replace(model.card, adapter_rank=rank)
    return rank
