"""The span method, as the loop trains it."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from absacli.core.record import Record
from absacli.core.tasks import TASKS, Task
from absacli.data.groups import Group, draw_one_each
from absacli.data.variation import vary
from absacli.models.span import SpanModel, TorchEngine
from absacli.models.span_loss import SpanLoss
from absacli.models.span_network import SpanNetwork
from absacli.models.span_targets import Example, examples_of
from absacli.runtime.questions import Asker
from absacli.runtime.span_reader import SpanReader
from absacli.training import tuning
from absacli.training.quantize import channel_scales

HEAD_RATE = 1e-3
CALIBRATION_WINDOWS = 200


class SpanMethod:
    def __init__(self, model: SpanModel, groups: list[Group], dev: list[Record], rate: float, bf16: bool):
        self.model, self.groups, self.dev, self.rate, self.bf16 = model, groups, dev, rate, bf16
        self.task = TASKS[model.card.task]
        self._loss = SpanLoss(model.network, model.card.schema)

    @property
    def network(self) -> SpanNetwork:
        return self.model.network

    def parameter_groups(self) -> list[dict[str, Any]]:
        encoder = [weight for weight in self.network.encoder.parameters() if weight.requires_grad]
        return [
            {"params": encoder, "lr": self.rate},
            {"params": list(self.network.heads.parameters()), "lr": HEAD_RATE},
        ]

    def examples(self, rng: random.Random) -> list[Example]:
        return self._examples(vary(draw_one_each(self.groups, rng), rng))

    def length(self, example: Example) -> int:
        return len(example.ids)

    def loss(self, batch: Sequence[Example]) -> Tensor:
        return self._loss(batch)

    def evaluate(self) -> float:
        read = self._read(self.dev, self.task)
        return tuning.dev_f1(read, tuning.with_cutoffs(read, self.model.card, [self.task]), self.task)

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        """Fit what is fitted on dev, and write the model."""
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
        rng = random.Random(0)
        sample = draw_one_each(rng.sample(self.groups, min(len(self.groups), CALIBRATION_WINDOWS)), rng)
        self.model.save(folder, channel_scales(self.network, self._examples(sample)[:CALIBRATION_WINDOWS]))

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
