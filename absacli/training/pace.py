"""How long and how fast an encoder method trains, unless it is told."""

from typing import NamedTuple

from absacli.core.tasks import TASKS
from absacli.runtime.folder import Card
from absacli.training.settings import RECIPES

HEAD_RATE = 1e-3


class Pace(NamedTuple):
    epochs: int
    rate: float
    head_rate: float | None
    """None if the heads go at the encoder's rate."""


def pace_of(card: Card, before: Card | None, records: int, batch_size: int, width: int, rank: int) -> Pace:
    """`before` is the span model that the run goes on from."""
    # A small set needs more passes to get as many steps; a narrow encoder bears a higher rate.
    steps = records / batch_size
    rate = 6e-4 if rank else RECIPES[card.method].learning_rate or min(4e-5 * 768 / width, 1e-3)
    if not before or TASKS[card.task] not in before.tasks:
        epochs = min(max(4, round(92 / steps**0.4)), 30)
        return Pace(epochs, rate, HEAD_RATE if card.method == "span" else None)
    # The model has only habits to learn. A few records, at full rates, would undo what its heads know.
    heads_fit = card.schema.categories == before.schema.categories and card.layers == before.layers
    share = min((records / 40) ** 0.5, 1)
    head_share = min(max(0.1, records / 1000), 1) if heads_fit else 1
    return Pace(min(max(4, round(16 / steps**0.5)), 10), rate * share, HEAD_RATE * head_share)
