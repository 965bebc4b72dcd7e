"""Choosing the orders of elements that come most easily to a model before it is fine-tuned (DLO and MvP)."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from absacli.core.answers import Job
from absacli.core.linearizers import Linearizer, all_orders
from absacli.core.record import Opinion
from absacli.core.tasks import Task
from absacli.models.generator import Generator
from absacli.models.precision import has_bf16
from absacli.models.seq2seq import Seq2Seq

log = logging.getLogger(__name__)

BATCH = 16
MAX_TOKENS = 512


def lowest_entropy_orders(
    generator: Generator, task: Task, targets: Sequence[tuple[Job, list[Opinion]]], count: int
) -> list[str]:
    """Each order's bare elements are forced through the model, and the entropy of its output is summed."""
    orders = all_orders(task)
    if len(orders) == 1 or task.given_terms:
        return orders[:1]
    assert isinstance(generator, Seq2Seq)
    forms = [Linearizer("markers", order) for order in orders]
    rows = [
        (
            asked,
            [
                generator.vocabulary.answer(form.pieces(form.arranged(job.text, found))[1::2])
                for form in forms
            ],
        )
        for job, found in targets
        if found and len((asked := generator.input(job)).source) <= MAX_TOKENS
    ]
    rows = sorted((row for row in rows if len(row[1][0]) <= MAX_TOKENS), key=lambda row: len(row[1][0]))
    sums, device = np.zeros(len(orders)), generator.network.device
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device)):
        for start in range(0, len(rows), BATCH):
            inputs, answers = zip(*rows[start : start + BATCH], strict=True)
            sums += generator.entropies(inputs, list(zip(*answers, strict=True)))
    chosen = [orders[at] for at in np.argsort(sums, kind="stable")[:count]]
    log.info("the orders of lowest entropy: %s", ", ".join(chosen))
    return chosen
