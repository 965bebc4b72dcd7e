"""What a run trains on: its task, its records, and those held out for dev."""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from absacli.core.errors import DataError, UsageError
from absacli.core.record import Record, as_records
from absacli.core.tasks import TASKS, Task, get_task, names
from absacli.data.groups import Group, draw_one_each, group_by, hold_out
from absacli.training.settings import RECIPES, Settings

log = logging.getLogger(__name__)

STAND_INS = 50
"""How many training records are scored when none are held out. More would only take time."""

type Records = Iterable[Mapping[str, Any]]


class Data(NamedTuple):
    labelled: list[Record]
    """Before any were held out, so that the model knows every label."""
    groups: list[Group]
    dev: list[Record]
    held: list[Group]
    """All that `dev` was drawn from, unless that is the training records."""

    def merged(self) -> Data:
        """With nothing held out."""
        records = self.labelled + [record for group in self.held for record in group]
        return Data(
            list({id(record): record for record in records}.values()), self.groups + self.held, [], []
        )


def labelled(records: Records, role: str) -> list[Record]:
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


def choose_task(name: str | None, records: Sequence[Record], method: str) -> Task:
    """One fully annotated opinion is enough, since the others teach the elements that they have."""
    shapes = {
        frozenset(key for key in opinion if key != "category" or opinion[key])
        for record in records
        for opinion in record["labels"]
    }
    trainable = RECIPES[method].tasks
    supported = [task for task in TASKS.values() if any(map(task.held_by, shapes))]
    task = get_task(name) if name else next(filter(trainable.__contains__, supported), trainable[-1])
    if task not in trainable:
        raise UsageError(f"the {method} method can't train {task.name}", f"Choose from: {names(trainable)}.")
    if task not in supported:
        raise DataError(
            f"no label has the {' and '.join(task.elements)} that {task.name} needs",
            f"These labels support: {names(supported)}.",
        )
    return task


def split(records: list[Record], dev: list[Record] | None, task: Task, settings: Settings) -> Data:
    rng = random.Random(settings.seed)
    fields = [settings.one_per] if isinstance(settings.one_per, str) else settings.one_per
    groups = group_by(records, fields)
    if dev is not None:
        held = group_by(dev, fields if all(field in dev[0] for field in fields) else ())
        if not _can_score(held, task):
            raise DataError(f"no dev record is fully annotated for {task.name}", "Give another --dev.")
        return Data(records, groups, draw_one_each(held, rng), held)
    rest, held = hold_out(groups, min(len(groups) // 10, 1000), rng)
    # Under 50 dev records would often prefer the starting model by chance, and so waste the labels.
    if len(groups) < (500 if settings.init else 30) or not (
        _can_score(held, task) and _can_score(rest, task)
    ):
        log.warning("too few records to hold any out: the dev score is of the training records")
        some = rng.sample(groups, min(len(groups), STAND_INS))
        return Data(records, groups, draw_one_each(some if _can_score(some, task) else groups, rng), [])
    return Data(records, rest, draw_one_each(held, rng), held)


def _can_score(groups: list[Group], task: Task) -> bool:
    return any(r["labels"] and all(map(task.held_by, r["labels"])) for group in groups for r in group)
