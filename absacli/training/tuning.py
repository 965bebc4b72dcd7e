"""Fitting an encoder model's thresholds and confidence on dev."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from absacli.core.readings import FLOOR, Cutoffs, Reading, log_odds
from absacli.core.record import Record
from absacli.core.tasks import DIMENSIONS, Task
from absacli.evaluation.matching import Protocol, item_of, rows
from absacli.evaluation.metrics import headline
from absacli.runtime.folder import Card
from absacli.runtime.questions import Question

GRID = [round(FLOOR + 0.05 * step, 2) for step in range(19)]
MIN_OPINIONS = 50
"""With fewer on dev, a fitted threshold is noise."""
PULL = 100
"""How hard a threshold is drawn to its usual value. More opinions on dev outweigh it."""

type Read = Sequence[tuple[Question, Reading]]


def predicted(read: Read, card: Card, task: Task) -> list[Record]:
    """The dev records that are annotated for `task`, with their predictions."""
    return [
        question.record | {"predictions": replace(question, task=task).answer(reading, card)}
        for question, reading in read
        if all(map(task.held_by, question.record["labels"]))
    ]


def dev_score(read: Read, card: Card, task: Task) -> float:
    return headline(predicted(read, card, task), task)


def with_cutoffs(read_for: Callable[[Task], Read], card: Card, tasks: Sequence[Task]) -> Card:
    """Fit each threshold in turn, for the first of `tasks` that uses it."""
    fitted = set()
    for task in tasks:
        read = read_for(task)
        opinions = sum(len(question.record["labels"]) for question, _ in read)
        if opinions < MIN_OPINIONS:
            continue
        for name in _cutoffs_of(task):
            if name in fitted:
                continue
            fitted.add(name)
            trials = [replace(card, cutoffs=replace(card.cutoffs, **{name: value})) for value in GRID]
            scores = np.array([dev_score(read, trial, task) for trial in trials])
            # A broad peak carries over to new data better than a sharp one.
            smooth = np.convolve(np.pad(scores, 2, "edge"), [1, 2, 3, 2, 1], "valid") / 9
            away = np.array(GRID) - getattr(Cutoffs(), name)
            card = trials[int(np.argmax(smooth - PULL / opinions * away**2))]
    return card


def calibration(read: Read, card: Card, task: Task) -> tuple[float, float]:
    """Platt scaling by Newton's method, drawn towards no change so that a small dev set can't mislead it."""
    records = predicted(read, replace(card, calibration={}), task)
    guesses, gold = (
        list(map(item_of(task), rows(records, s, Protocol()))) for s in ("predictions", "labels")
    )
    truths = set(gold)
    right = (
        [a == b for a, b in zip(guesses, gold, strict=True)]
        if task.given_terms
        else [g in truths for g in guesses]
    )
    odds = [log_odds(opinion["confidence"]) for record in records for opinion in record["predictions"]]
    inputs = np.stack([np.array(odds), np.ones(len(odds))], axis=1)
    unchanged, pull = np.array([1.0, 0.0]), 5.0
    line = np.zeros(2)
    for _ in range(25):
        chances = 1 / (1 + np.exp(-inputs @ line))
        slope = inputs.T @ (chances - np.array(right)) + pull * (line - unchanged)
        line -= np.linalg.solve((inputs.T * chances * (1 - chances)) @ inputs + pull * np.eye(2), slope)
    return round(max(float(line[0]), 0.05), 4), round(float(line[1]), 4)


def rescaling(read: Read, card: Card, task: Task) -> dict[str, tuple[float, float]]:
    """For valence and arousal, the line from the network's values to dev's, drawn towards no change."""
    records = predicted(read, replace(card, calibration={}), task)
    pairs = [pair for r in records for pair in zip(r["predictions"], r["labels"], strict=True)]
    lines = {}
    for name in DIMENSIONS if len(pairs) >= MIN_OPINIONS else ():
        ours, gold = np.array([[each[name] for each in pair] for pair in pairs]).T
        inputs = np.stack([ours - ours.mean(), np.ones(len(ours))], axis=1)
        steeper, higher = np.linalg.solve(inputs.T @ inputs + 10 * np.eye(2), inputs.T @ (gold - ours))
        lines[name] = round(float(1 + steeper), 4), round(float(higher - steeper * ours.mean()), 4)
    return lines


def _cutoffs_of(task: Task) -> tuple[str, ...]:
    if task.given_terms:
        return ()
    if task.paired:
        return ("pair", "implicit_pair", *(["extra_category"] if "category" in task.elements else []))
    if "term" not in task.elements:
        return ("mentioned",)
    return (
        ("term", "implicit", "extra_category") if "category" in task.elements else ("term", "plain_implicit")
    )
