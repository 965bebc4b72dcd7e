"""From labelled records to a model folder."""

import hashlib
import logging
import math
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import torch

from absacli.core.errors import UsageError, unknown
from absacli.models.precision import pick_device
from absacli.runtime.catalog import find_model
from absacli.runtime.folder import REFIT_LOG, Card, read_card
from absacli.runtime.names import ENCODER_METHODS, METHODS
from absacli.training.data import Data, Records, choose_task, labelled, split
from absacli.training.destination import check_destination, finished_folder, work_folder
from absacli.training.encoder_method import EncoderMethod
from absacli.training.generative_method import GenerativeMethod
from absacli.training.loop import Loop, Plan, Progress
from absacli.training.settings import ONLY_FOR, RECIPES, Settings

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
    recipe = RECIPES[name]
    settings = replace(
        settings,
        method=name,
        task=task.name,
        init=init,
        backbone=backbone,
        epochs=settings.epochs or recipe.epochs,
        batch_size=settings.batch_size or recipe.batch_size,
        patience=recipe.patience if settings.patience is None else settings.patience,
    )

    def begin(settings: Settings, data: Data) -> EncoderMethod | GenerativeMethod:
        torch.manual_seed(settings.seed)
        return (EncoderMethod if name in ENCODER_METHODS else GenerativeMethod)(settings, start, data, device)

    with work_folder(folder) as work:
        (work / REFIT_LOG).unlink(missing_ok=True)
        method, refit = begin(settings, data), settings.refit and bool(data.held)
        plan = replace(_plan(method), score_start=before is not None and task in before.tasks, keep_end=refit)
        sizes = f"{len(method.groups):,}", f"{len(method.dev):,}"
        # A task that nobody named is said even without a terminal.
        level = logging.INFO if settings.task else logging.WARNING
        log.log(level, "training %s on %s records, with %s for dev", task.name, *sizes)
        state = Loop[Any](method, plan, work, progress).fit()
        assert state.best_score is not None
        fitted, notes = method.fitted(state.best_score), asdict(method.settings)
        if refit := refit and state.best_epoch > 0:
            del method  # one network in memory at a time
            method = begin(replace(settings, epochs=state.best_epoch), data.merged())
            log.info("refitting on all %s records, to epoch %d", f"{len(method.groups):,}", state.best_epoch)
            Loop[Any](method, replace(_plan(method), patience=0, refit=True), work, progress).fit()
        notes |= {"refit": refit, "records": sum(map(len, method.groups)), "best_epoch": state.best_epoch}
        card = replace(method.card, cutoffs=fitted.cutoffs, calibration=fitted.calibration, dev=fitted.dev)
        with finished_folder(work, folder) as draft:
            method.save(draft, replace(card, training=notes))
    log.info(
        "wrote %s: epoch %d, dev %s %.3f", output, state.best_epoch, task.measure.upper(), state.best_score
    )
    return read_card(folder)


def _plan(method: EncoderMethod | GenerativeMethod) -> Plan:
    settings, recipe = method.settings, RECIPES[method.card.method]
    assert settings.epochs and settings.batch_size and settings.patience is not None
    run = msgspec.json.encode([settings, method.card, method.groups, method.dev], enc_hook=repr)
    return Plan(
        settings.epochs,
        settings.batch_size,
        settings.patience,
        int(recipe.grace * settings.epochs),
        recipe.warm_up,
        method.task.measure,
        settings.seed,
        method.bf16,
        hashlib.sha256(run).hexdigest(),
        slack=recipe.slack / math.sqrt(sum(len(record["labels"]) for record in method.dev) or 1),
        constant_rate=method.constant_rate,
    )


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
