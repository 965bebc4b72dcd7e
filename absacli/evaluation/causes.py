"""Pairing each wrong prediction with the gold opinion that it nearly was, and naming the cause."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import fuzz

from absacli.core.record import Opinion, Record
from absacli.core.spans import Span, position
from absacli.core.tasks import DIMENSIONS, Task
from absacli.evaluation.matching import Protocol, Row, matched_elements, sides

ABSENT, CASE, BOUNDARY = "term not in the text", "letter case", "term boundary"
IMPLICIT = "implicit against explicit"
# How far a difference sets two opinions apart. The nearest are paired first.
_COSTS = {CASE: 2, BOUNDARY: 5, ABSENT: 8, IMPLICIT: 13, "category": 10, "opinion term": 7, "polarity": 9}
TOLERANCE = 1.0
"""A valence or arousal that is further off is an error."""
_NEIGHBOURS = 50
"""How many gold opinions on each side a prediction is tried against, so that long texts take linear time."""


class Pair(NamedTuple):
    """A prediction and a gold opinion, of which one may be missing. It has no cause if it is right."""

    prediction: Opinion | None
    gold: Opinion | None
    cause: str | None = None
    elements: tuple[str, ...] = ()
    """Those that differ."""
    matched: bool = False
    """`score` counts it as a true positive, whatever its valence and arousal."""


class _Loose(NamedTuple):
    """An opinion without a match."""

    item: Row
    opinion: Opinion
    span: Span | None

    @property
    def start(self) -> int:
        return self.span[0] if self.span else -1

    @property
    def absent(self) -> bool:
        return bool(self.opinion.get("term")) and not self.span


def pairs(record: Record, task: Task, protocol: Protocol) -> Iterator[Pair]:
    """Every opinion that `score` counts is in just one of them."""
    ((predicted, gold),) = sides([record], [task], protocol)
    yield from (_match(predicted[item], gold[item], task) for item in predicted if item in gold)
    if predicted.keys() == gold.keys():
        return
    wrong, missed = (
        sorted(
            (_Loose(i, o, position(record["text"], o)) for i, o in side.items() if i not in other),
            key=lambda loose: loose.item[-1] if task.given_terms else loose.start,
        )
        for side, other in ((predicted, gold), (gold, predicted))
    )
    if task.given_terms:
        for guess, truth in zip(wrong, missed, strict=True):
            yield _near_miss(guess, truth, _differences(guess, truth, task) or {})
        return
    unpaired, unfound = dict(enumerate(wrong)), dict(enumerate(missed))
    for _, first, second, differences in sorted(_candidates(wrong, missed, task), key=lambda each: each[:3]):
        if first in unpaired and second in unfound:
            yield _near_miss(unpaired.pop(first), unfound.pop(second), differences)
    for guess in unpaired.values():
        absent = guess.absent and "term" in task.elements
        yield Pair(guess.opinion, None, ABSENT if absent else "spurious", ("term",) * absent)
    yield from (Pair(None, truth.opinion, "missed") for truth in unfound.values())


def _match(prediction: Opinion, gold: Opinion, task: Task) -> Pair:
    gaps = {name: abs(prediction[name] - gold[name]) for name in DIMENSIONS if task.dimensional}
    off = tuple(name for name, gap in gaps.items() if gap > TOLERANCE + 1e-9)
    return Pair(prediction, gold, max(off, key=gaps.__getitem__, default=None), off, matched=True)


def _near_miss(guess: _Loose, truth: _Loose, differences: dict[str, str]) -> Pair:
    # Only a tuple that continuous F1 voids for being given twice can differ in nothing.
    return Pair(
        guess.opinion, truth.opinion, next(iter(differences.values()), "repeated"), tuple(differences)
    )


def _candidates(
    wrong: list[_Loose], missed: list[_Loose], task: Task
) -> Iterator[tuple[int, int, int, dict[str, str]]]:
    starts = [truth.start for truth in missed]
    for first, guess in enumerate(wrong):
        middle = bisect_left(starts, guess.start)
        for second in range(max(middle - _NEIGHBOURS, 0), min(middle + _NEIGHBOURS, len(missed))):
            if (differences := _differences(guess, missed[second], task)) is not None:
                yield sum(map(_COSTS.__getitem__, differences.values())), first, second, differences


def _differences(guess: _Loose, truth: _Loose, task: Task) -> dict[str, str] | None:
    """The cause for each element that differs; None if the two are not about the same thing."""
    elements = matched_elements(task)
    differences = {
        element: "opinion term" if element == "opinion" else element
        for element, ours, theirs in zip(elements, guess.item[1:], truth.item[1:], strict=False)
        if ours != theirs
    }
    terms = [(each.opinion.get("term") or "") if "term" in elements else "" for each in (guess, truth)]
    others = [element for element in elements if element != "term"]
    if "term" not in differences:
        # The same words, or failing those some other element, must tie the two together.
        tied = all(terms) or task.given_terms or len(differences) < max(len(others), 2)
        return differences if tied else None
    ours, theirs = (term.casefold() for term in terms)
    # Without words in common, the most telling of the other elements must agree.
    tied = not others or others[0] not in differences
    if not all(terms):
        cause = IMPLICIT if tied else None
    elif ours == theirs:
        cause = BOUNDARY if terms[0] == terms[1] or _apart(guess, truth) else CASE
    elif guess.absent:
        cause = ABSENT if tied or fuzz.ratio(ours, theirs) >= 60 else None
    else:
        overlap = not _apart(guess, truth) if truth.span else ours in theirs or theirs in ours
        cause = BOUNDARY if overlap else None
    return differences | {"term": cause} if cause else None


def _apart(first: _Loose, second: _Loose) -> bool:
    if not (first.span and second.span):
        return False
    return first.span[1] <= second.span[0] or second.span[1] <= first.span[0]
