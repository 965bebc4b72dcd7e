"""From labelled records to a model folder."""

import hashlib
import logging
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from absacli.core.errors import UsageError, unknown
from absacli.models.precision import pick_device
from absacli.runtime.catalog import find_model
from absacli.runtime.folder import METHODS, Card, read_card
from absacli.training.data import Records, choose_task, labelled, split
from absacli.training.destination import check_destination, finished_folder, work_folder
from absacli.training.generative_method import GenerativeMethod
from absacli.training.loop import Loop, Plan, Progress
from absacli.training.settings import ONLY_FOR, Settings
from absacli.training.span_method import SpanMethod

log = logging.getLogger(__name__)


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
    if settings.init and settings.backbone:
        raise UsageError("--init brings its own backbone", "Leave out --backbone.")
    folder, device = Path(output).resolve(), pick_device(settings.device)
    check_destination(folder)
    start = find_model(settings.init) if settings.init else None
    before = read_card(start) if start else None
    name = _method(settings, before)
    usable = labelled(records, "training")
    task = choose_task(settings.task, usable, name)
    data = split(usable, None if dev is None else labelled(dev, "dev"), task, settings)
    init, backbone = (each and os.fspath(each) for each in (settings.init, settings.backbone))
    settings = replace(settings, method=name, task=task.name, init=init, backbone=backbone)

    with work_folder(folder) as work:
        torch.manual_seed(settings.seed)
        method = (SpanMethod if name == "span" else GenerativeMethod)(settings, start, data, device)
        settings = method.settings
        assert settings.epochs
        run = hashlib.sha256(
            msgspec.json.encode([settings, method.card, data.groups, data.dev], enc_hook=repr)
        )
        plan = Plan(
            settings.epochs,
            settings.batch_size,
            settings.patience,
            settings.seed,
            method.bf16,
            run.hexdigest(),
            score_start=before is not None and task in before.tasks,
            constant_rate=method.constant_rate,
        )
        sizes = f"{len(method.groups):,}", f"{len(method.dev):,}"
        log.info("training %s on %s records, with %s for dev", task.name, *sizes)
        state = Loop[Any](method, plan, work, progress).fit()
        notes = asdict(settings) | {"records": sum(map(len, method.groups)), "best_epoch": state.best_epoch}
        with finished_folder(work, folder) as draft:
            method.save(draft, notes, state.best_score)
    log.info("wrote %s: epoch %d, dev F1 %.3f", output, state.best_epoch, state.best_score)
    return read_card(folder)


def _method(settings: Settings, before: Card | None) -> str:
    name = settings.method or (before.method if before else "span")
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    if before and before.method != name:
        raise UsageError(f"--init is a {before.method} model", "Leave out --method.")
    for option, methods in ONLY_FOR.items():
        if getattr(settings, option) and name not in methods:
            flag = option.replace("prompts", "prompt")
            raise UsageError(f"--{flag} is for --method {' or '.join(methods)}", "Leave it out.")
    return name
