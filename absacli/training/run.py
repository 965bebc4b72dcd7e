"""From labelled records to a model folder."""

import hashlib
import logging
import math
import os
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from absacli.core.errors import DataError, UsageError, unknown
from absacli.core.record import Record, as_records
from absacli.core.tasks import TASKS, Task, get_task, names, tasks_held_by
from absacli.data.groups import Group, draw_one_each, group_by, hold_out
from absacli.models.layers import add_adapters, pool_dropout
from absacli.models.precision import has_bf16, pick_device
from absacli.models.span import SpanModel
from absacli.runtime.catalog import find_model
from absacli.runtime.folder import Card, read_card
from absacli.training.destination import check_destination, finished_folder, work_folder
from absacli.training.loop import Loop, Plan, Progress
from absacli.training.settings import DEFAULT_BACKBONE, Settings
from absacli.training.span_method import SpanMethod

log = logging.getLogger(__name__)

SPAN_TASKS = tasks_held_by(("term", "category", "polarity"))
Records = Iterable[Mapping[str, Any]]


def train(
    records: Records,
    output: str | os.PathLike[str],
    *,
    dev: Records | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Card:
    """Train a model into the folder `output`, and return its card. `options` are the fields of `Settings`."""
    settings = Settings(**options)
    if settings.method != "span":
        raise unknown("method", settings.method, ["span"])
    if settings.init and settings.backbone:
        raise UsageError("--init brings its own encoder", "Leave out --backbone.")
    folder, device = Path(output).resolve(), pick_device(settings.device)
    check_destination(folder)
    start = find_model(settings.init) if settings.init else None
    labelled = _labelled(records, "training")
    task = _choose_task(settings.task, labelled)
    groups, held = _split(labelled, None if dev is None else _labelled(dev, "dev"), task, settings)

    with work_folder(folder) as work:
        torch.manual_seed(settings.seed)
        backbone = os.fspath(settings.backbone or DEFAULT_BACKBONE)
        model = SpanModel.load(start, device) if start else SpanModel.new(backbone, task.name, device)
        start_does_task = start is not None and task in model.card.tasks
        model.card = replace(model.card, task=task.name)
        model.grow(model.card.schema.grown(labelled, "category" in task.elements))
        rank = _choose_weights(model, settings.lora, fresh=start is None)
        if device.type == "cpu":
            pool_dropout(model.network)
        model.network.to(device)

        steps = len(groups) / settings.batch_size
        hidden = model.network.encoder.config.hidden_size
        settings = replace(
            settings,
            task=task.name,
            backbone=model.card.backbone,
            init=settings.init and os.fspath(settings.init),
            lora=rank,
            # A small set needs more passes to get as many steps; a narrow encoder bears a higher rate.
            epochs=settings.epochs or min(max(10, math.ceil(200 / steps)), 30),
            learning_rate=settings.learning_rate or (6e-4 if rank else min(4e-5 * 768 / hidden, 1e-3)),
        )
        assert settings.epochs and settings.learning_rate
        run = hashlib.sha256(msgspec.json.encode([settings, model.card, groups, held], enc_hook=repr))
        bf16 = has_bf16(device)
        plan = Plan(
            settings.epochs,
            settings.batch_size,
            settings.patience,
            settings.seed,
            bf16,
            run.hexdigest(),
            start_does_task,
        )
        log.info(
            "training %s on %s records, with %s for dev", task.name, f"{len(groups):,}", f"{len(held):,}"
        )
        method = SpanMethod(model, groups, held, settings.learning_rate, bf16)
        state = Loop(method, plan, work, progress).fit()
        notes = asdict(settings) | {"records": sum(map(len, groups)), "best_epoch": state.best_epoch}
        with finished_folder(work, folder) as draft:
            method.save(draft, notes)
    log.info("wrote %s: epoch %d, dev F1 %.3f", output, state.best_epoch, state.best_score)
    return read_card(folder)


def _labelled(records: Records, role: str) -> list[Record]:
    everything = list(as_records(records))
    usable = [record for record in everything if "labels" in record and record["text"].strip()]
    if not any(record["labels"] for record in usable):
        found = (
            f"none of its {len(everything):,} records has an opinion" if everything else "it has no records"
        )
        raise DataError(f"the {role} set is empty: {found}", 'Give records with a text and "labels".')
    if left_out := len(everything) - len(usable):
        log.warning("left out %s %s records that have no labels or no text", f"{left_out:,}", role)
    return usable


def _choose_task(name: str | None, records: Sequence[Record]) -> Task:
    """One fully annotated opinion is enough, since the others teach the elements that they have."""
    shapes = {
        frozenset(key for key in opinion if key != "category" or opinion[key])
        for record in records
        for opinion in record["labels"]
    }
    supported = [task for task in SPAN_TASKS if any(map(task.held_by, shapes))]
    task = get_task(name) if name else next(iter(supported), TASKS["ate"])
    if task not in SPAN_TASKS:
        raise UsageError(f"the span method can't train {task.name}", f"Choose from: {names(SPAN_TASKS)}.")
    if task not in supported:
        raise DataError(
            f"no label has the {' and '.join(task.elements)} that {task.name} needs",
            f"These labels support: {names(supported)}.",
        )
    return task


def _split(
    records: list[Record], dev: list[Record] | None, task: Task, settings: Settings
) -> tuple[list[Group], list[Record]]:
    rng = random.Random(settings.seed)
    fields = [settings.one_per] if isinstance(settings.one_per, str) else settings.one_per
    groups = group_by(records, fields)
    if dev is not None:
        held = group_by(dev, fields if all(field in dev[0] for field in fields) else ())
        if not _can_score(held, task):
            raise DataError(f"no dev record is fully annotated for {task.name}", "Give another --dev.")
        return groups, draw_one_each(held, rng)
    rest, held = hold_out(groups, min(len(groups) // 10, 1000), rng)
    if len(groups) < 30 or not (_can_score(held, task) and _can_score(rest, task)):
        log.warning("too few records to hold any out: the dev score is of the training records")
        rest = held = groups
    return rest, draw_one_each(held, rng)


def _can_score(groups: list[Group], task: Task) -> bool:
    return any(r["labels"] and all(map(task.held_by, r["labels"])) for group in groups for r in group)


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
