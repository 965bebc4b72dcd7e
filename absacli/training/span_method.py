"""The span method, as the loop trains it."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from absacli.core.record import Record
from absacli.core.tasks import TASKS, Task
from absacli.data.groups import draw_one_each
from absacli.data.variation import vary
from absacli.models.int8_base import Int8Base
from absacli.models.layers import LoraLinear, add_adapters, pool_dropout
from absacli.models.precision import has_bf16, trains_in_int8
from absacli.models.span import SpanModel, TorchEngine
from absacli.models.span_loss import SpanLoss
from absacli.models.span_network import SpanNetwork
from absacli.models.span_targets import Example, examples_of
from absacli.runtime.folder import Card
from absacli.runtime.questions import Asker
from absacli.runtime.span_reader import SpanReader
from absacli.training import tuning
from absacli.training.data import Data
from absacli.training.loop import adamw
from absacli.training.quantize import channel_scales
from absacli.training.settings import BACKBONES, Settings

HEAD_RATE = 1e-3
CALIBRATION_WINDOWS = 200


class SpanMethod:
    constant_rate = False

    def __init__(self, settings: Settings, start: Path | None, data: Data, device: torch.device) -> None:
        labelled, groups, dev = data
        self.task, self.groups, self.dev, self.bf16 = TASKS[str(settings.task)], groups, dev, has_bf16(device)
        backbone = settings.backbone or BACKBONES["span"]
        self.model = model = (
            SpanModel.load(start, device) if start else SpanModel.new(backbone, self.task.name, device)
        )
        model.card = replace(model.card, task=self.task.name)
        model.grow(model.card.schema.grown(labelled, "category" in self.task.elements))
        rank = _choose_weights(model, settings.lora, fresh=start is None)
        if device.type == "cpu":
            pool_dropout(model.network)
        model.network.to(device)
        if rank and trains_in_int8(device):
            self._freeze_in_int8()
        self._loss = SpanLoss(model.network, model.card.schema)
        steps, hidden = len(groups) / settings.batch_size, model.network.encoder.config.hidden_size
        self.settings = replace(
            settings,
            backbone=model.card.backbone,
            lora=rank,
            # A small set needs more passes to get as many steps; a narrow encoder bears a higher rate.
            epochs=settings.epochs or min(max(10, math.ceil(200 / steps)), 30),
            learning_rate=settings.learning_rate or (6e-4 if rank else min(4e-5 * 768 / hidden, 1e-3)),
        )

    @property
    def card(self) -> Card:
        return self.model.card

    @property
    def network(self) -> SpanNetwork:
        return self.model.network

    def optimizer(self) -> torch.optim.Optimizer:
        encoder = [weight for weight in self.network.encoder.parameters() if weight.requires_grad]
        heads = list(self.network.heads.parameters())
        return adamw(
            [{"params": encoder, "lr": self.settings.learning_rate}, {"params": heads, "lr": HEAD_RATE}]
        )

    def examples(self, rng: random.Random) -> list[Example]:
        return self._examples(vary(draw_one_each(self.groups, rng), rng))

    def length(self, example: Example) -> int:
        return len(example.ids)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        return self._loss(batch)

    def evaluate(self) -> float:
        read = self._read(self.dev, self.task)
        return tuning.dev_f1(read, tuning.with_cutoffs(read, self.model.card, [self.task]), self.task)

    def save(self, folder: Path, training: dict[str, Any], score: float) -> None:
        """Fit what is fitted on dev, and write the model with the scores that it then has."""
        tasks = self.model.card.tasks
        reads = {
            given: self._read(self.dev, task) for given, task in {t.given_terms: t for t in tasks}.items()
        }
        card = tuning.with_cutoffs(reads[self.task.given_terms], self.model.card, tasks)
        self.model.card = replace(
            card,
            calibration={
                task.name: tuning.calibration(reads[task.given_terms], card, task) for task in tasks
            },
            dev={
                "records": len(self.dev),
                "f1": {
                    task.name: round(tuning.dev_f1(reads[task.given_terms], card, task), 4) for task in tasks
                },
            },
            training=training,
        )
        if not card.adapter_rank:
            self.model.merge()
        self.model.save(folder, self._channel_scales(CALIBRATION_WINDOWS))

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
        return [example for record in records for example in examples_of(record, self.task, schema, windower)]

    def _read(self, records: Sequence[Record], task: Task) -> tuning.Read:
        card = self.model.card
        asker = Asker(card, task.name)
        if task.given_terms:
            records = [record for record in records if all(map(task.held_by, record["labels"]))]
        questions = [asker.ask(record, self.model.windower) for record in records]
        reader = SpanReader(TorchEngine(self.network, self.bf16), card.schema, tuning.FLOORS)
        readings = reader.start([question.job for question in questions])
        return list(zip(questions, readings, strict=True))


def _choose_weights(model: SpanModel, lora: int | None, fresh: bool) -> int:
    """Set which of the encoder's weights are trained, and return the adapter's rank."""
    rank = model.card.adapter_rank if lora is None else lora
    if rank and rank == model.card.adapter_rank:
        return rank
    model.merge()
    encoder = model.network.encoder
    if not rank:
        # Frozen embeddings save most of the optimizer's work, and keep unseen languages' words in line.
        encoder.requires_grad_(True).get_input_embeddings().requires_grad_(False)
        return 0
    add_adapters(encoder, rank)
    if fresh and model.card.revision:  # only a hub encoder can be fetched again; any other is stored whole
        model.card = replace(model.card, adapter_rank=rank)
    return rank
