"""From the span network's probabilities to opinions.

A `Reading` holds what the network saw in one record, above some floor. `decode` applies thresholds to
it, so thresholds can be fitted without running the network again.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from absacli.core.labels import POLARITIES
from absacli.core.record import Opinion
from absacli.core.tasks import Task


class Label(NamedTuple):
    """A category, or none, with the polarity that goes with it."""

    category: int | None
    chance: float
    polarity: int
    polarity_chance: float


class Term(NamedTuple):
    start: int
    end: int
    chance: float
    plain: Label
    """The term's polarity, whatever its category."""
    labels: list[Label]
    """Its likeliest categories, best first."""


@dataclass(slots=True)
class Reading:
    terms: list[Term] = field(default_factory=list)
    implicit: list[Label] = field(default_factory=list)
    """Opinions without a term."""
    mentioned: list[Label] = field(default_factory=list)
    """Categories that get an opinion, with or without a term."""
    given: dict[int, Label] = field(default_factory=dict)
    """The polarity of each given term, by its place in the list."""


@dataclass(frozen=True)
class Cutoffs:
    """The least chance at which each kind of finding becomes an opinion."""

    term: float = 0.4
    extra_category: float = 0.5
    implicit: float = 0.4
    plain_implicit: float = 0.4
    mentioned: float = 0.4


Found = tuple[Term | None, Label]


def decode(
    reading: Reading, text: str, task: Task, cutoffs: Cutoffs, categories: Sequence[str]
) -> list[Opinion]:
    """The opinions of a record: those with a term in the order of the text, then the others."""
    opinions = []
    for term, label in _findings(reading, task, cutoffs):
        opinion: Opinion = {}
        chance = label.chance
        if term:
            opinion |= {"term": text[term.start : term.end], "span": [term.start, term.end]}
            chance *= term.chance
        elif "term" in task.elements:
            opinion["term"] = None
        if label.category is not None:
            opinion["category"] = categories[label.category]
        if "polarity" in task.elements:
            opinion["polarity"] = POLARITIES[label.polarity]
            chance *= label.polarity_chance
        opinions.append(opinion | {"confidence": chance})
    return opinions


def decode_given(reading: Reading, asked: Sequence[Opinion]) -> list[Opinion]:
    """One prediction for each given term, in order."""
    unread = Label(None, 0.0, POLARITIES.index("neutral"), 0.0)  # an empty text says nothing
    labels = [reading.given.get(place, unread) for place in range(len(asked))]
    return [
        opinion | {"polarity": POLARITIES[label.polarity], "confidence": label.polarity_chance}
        for opinion, label in zip(asked, labels, strict=True)
    ]


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def calibrated(chance: float, slope: float, shift: float) -> float:
    """The share of dev predictions that were right at this raw chance (Platt scaling)."""
    return round(1 / (1 + math.exp(-slope * log_odds(chance) - shift)), 3)


def _findings(reading: Reading, task: Task, cutoffs: Cutoffs) -> Iterator[Found]:
    with_category, with_polarity = "category" in task.elements, "polarity" in task.elements
    if "term" not in task.elements:
        yield from _termless(reading.mentioned, cutoffs.mentioned, with_category, with_polarity)
        return
    for term in _apart(term for term in reading.terms if term.chance >= cutoffs.term):
        if not (with_category and term.labels):
            yield term, term.plain
            continue
        # A sure term is worth reporting even when no category is sure.
        yield term, term.labels[0]
        yield from ((term, label) for label in term.labels[1:] if label.chance >= cutoffs.extra_category)
    cutoff = cutoffs.implicit if with_category else cutoffs.plain_implicit
    yield from _termless(reading.implicit, cutoff, with_category, with_polarity)


def _apart(terms: Iterable[Term]) -> list[Term]:
    """Of terms that overlap, only the likeliest."""
    kept, taken = [], set[int]()
    for term in sorted(terms, key=lambda term: -term.chance):
        if taken.isdisjoint(letters := range(term.start, term.end)):
            taken.update(letters)
            kept.append(term)
    return sorted(kept, key=lambda term: term.start)


def _termless(
    labels: Iterable[Label], cutoff: float, with_category: bool, with_polarity: bool
) -> list[Found]:
    """Each label once, since without a span nothing tells two sentences' repeats apart."""
    best: dict[tuple[int | None, int], Found] = {}
    for label in sorted(labels, key=lambda label: -label.chance):
        if label.chance >= cutoff and (label.category is not None) == with_category:
            best.setdefault((label.category, label.polarity if with_polarity else 0), (None, label))
    return list(best.values())
