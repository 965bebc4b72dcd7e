"""From an encoder's probabilities to opinions.

A `Reading` holds what the network saw in one record, above some floor. `decode` applies thresholds to
it, so thresholds can be fitted without running the network again.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from absacli.core.labels import NEUTRAL, POLARITIES
from absacli.core.record import Opinion
from absacli.core.tasks import DIMENSIONS, SPAN_KEYS, Task

FLOOR = 0.1
"""The least chance of a finding that is kept in a reading."""


CUE = "cue"
"""The key under which an opinion holds its `Cue`, until it has a category."""


class Cue(NamedTuple):
    """What tells which of a user's own categories a finding belongs to."""

    term: str
    context: str
    votes: tuple[tuple[int, float], ...] = ()
    """The likeliest of the model's own categories, with their shares."""


class Label(NamedTuple):
    """A category, or none, with the polarity, or the valence and arousal, that goes with it."""

    category: int | None
    chance: float
    polarity: int = 0
    polarity_chance: float = 1.0
    dimensions: tuple[float, ...] = ()
    cue: Cue | None = None


class Term(NamedTuple):
    start: int
    end: int
    chance: float
    plain: Label
    """The term's polarity, whatever its category."""
    labels: list[Label]
    """Its likeliest categories, best first."""


class Piece(NamedTuple):
    start: int
    end: int
    chance: float


class Pair(NamedTuple):
    """A term and an opinion term that belong together. None is implicit."""

    term: Piece | None
    opinion: Piece | None
    chance: float
    plain: Label
    labels: list[Label]


@dataclass(slots=True)
class Reading:
    terms: list[Term] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    implicit: list[Label] = field(default_factory=list)
    """Opinions without a term."""
    mentioned: list[Label] = field(default_factory=list)
    """Categories that get an opinion, with or without a term."""
    given: dict[int, Label] = field(default_factory=dict)
    """The answer for each given term, by its place in the list."""

    def moved(self, letters: int) -> Reading:
        """The reading of the same sentence, that much later in a text."""

        def move[Placed: (Term, Piece)](piece: Placed) -> Placed:
            return piece._replace(start=piece.start + letters, end=piece.end + letters)

        if not letters:
            return self
        pairs = [
            p._replace(term=p.term and move(p.term), opinion=p.opinion and move(p.opinion))
            for p in self.pairs
        ]
        return replace(self, terms=list(map(move, self.terms)), pairs=pairs)


@dataclass(frozen=True)
class Cutoffs:
    """The least chance at which each kind of finding becomes an opinion."""

    term: float = 0.4
    extra_category: float = 0.5
    implicit: float = 0.4
    plain_implicit: float = 0.4
    mentioned: float = 0.4
    pair: float = 0.4
    implicit_pair: float = 0.4


type Found = tuple[Mapping[str, Term | Piece | None], float, Label]
"""An opinion's pieces of the text, their chance, and its label."""


def decode(
    reading: Reading, text: str, task: Task, cutoffs: Cutoffs, categories: Sequence[str]
) -> list[Opinion]:
    """The opinions of a record: those with a term in the order of the text, then the others."""
    opinions = []
    for pieces, chance, label in (_pairs if task.paired else _findings)(reading, task, cutoffs):
        opinion: Opinion = {}
        for element, piece in pieces.items():
            opinion[element] = piece and text[piece.start : piece.end]
            opinion |= {SPAN_KEYS[element]: [piece.start, piece.end]} if piece else {}
        if label.category is not None:
            opinion["category"] = categories[label.category]
        chance *= _label_chance(label, task)
        opinions.append(opinion | _sentiment(label, task) | {"confidence": chance} | _cue(label))
    return likeliest(opinions, _tuple) if task.dimensional else opinions


def decode_given(reading: Reading, asked: Sequence[Opinion], task: Task) -> list[Opinion]:
    """One prediction for each given term, in order. A valence is no choice, so it has no confidence."""
    neutral = tuple(NEUTRAL[name] for name in DIMENSIONS)
    unread = Label(None, 0.0, POLARITIES.index("neutral"), 0.0, neutral)  # an empty text says nothing
    labels = [reading.given.get(place, unread) for place in range(len(asked))]
    return [
        opinion
        | _sentiment(label, task)
        | ({} if task.dimensional else {"confidence": label.polarity_chance})
        | _cue(label)
        for opinion, label in zip(asked, labels, strict=True)
    ]


def voted(reading: Reading) -> list[Label]:
    """The mean of two views of a sentence's categories: as a whole, and from its terms and implicit ones."""
    chances = defaultdict[tuple[int | None, int], float](float)
    found = [(term.chance, label) for term in apart(reading.terms) for label in term.labels]
    for chance, label in (*found, *((1.0, label) for label in reading.implicit)):
        key = label.category, label.polarity
        chances[key] += (1 - chances[key]) * chance * label.chance * label.polarity_chance
    for label in reading.mentioned:
        chances[label.category, label.polarity] += label.chance * label.polarity_chance
    return [Label(category, chance / 2, polarity) for (category, polarity), chance in chances.items()]


def on_scale(value: float) -> float:
    """A valence or arousal as it is written."""
    return round(min(max(value, 1.0), 9.0), 2)


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def calibrated(chance: float, slope: float, shift: float) -> float:
    """The share of dev predictions that were right at this raw chance (Platt scaling)."""
    return round(1 / (1 + math.exp(-slope * log_odds(chance) - shift)), 3)


def apart[Placed: (Term, Piece)](pieces: Iterable[Placed]) -> list[Placed]:
    """Of pieces that overlap, only the likeliest."""
    kept, taken = [], set[int]()
    for piece in sorted(pieces, key=lambda piece: -piece.chance):
        if taken.isdisjoint(letters := range(piece.start, piece.end)):
            taken.update(letters)
            kept.append(piece)
    return sorted(kept, key=lambda piece: piece.start)


def likeliest(opinions: Iterable[Opinion], key: Callable[[Opinion], Hashable]) -> list[Opinion]:
    """Of opinions with the same key, only the likeliest."""
    best: dict[Hashable, Opinion] = {}
    for opinion in opinions:
        if opinion["confidence"] > best.setdefault(same := key(opinion), opinion)["confidence"]:
            best[same] = opinion
    return list(best.values())


def _tuple(opinion: Opinion) -> Hashable:
    """Continuous F1 gives nothing for a tuple that is predicted twice."""
    pieces = [(opinion.get(element) or "").casefold() for element in ("term", "category", "opinion")]
    return *pieces, None if pieces[0] else opinion.get(CUE)


def _cue(label: Label) -> Opinion:
    return {CUE: label.cue} if label.cue else {}


def _label_chance(label: Label, task: Task) -> float:
    return label.chance * (label.polarity_chance if "polarity" in task.elements else 1)


def _sentiment(label: Label, task: Task) -> Opinion:
    if task.dimensional:
        return dict(zip(DIMENSIONS, label.dimensions, strict=True))
    return {"polarity": POLARITIES[label.polarity]} if "polarity" in task.elements else {}


def _findings(reading: Reading, task: Task, cutoffs: Cutoffs) -> Iterator[Found]:
    if "term" not in task.elements:
        yield from (({}, 1.0, label) for label in _termless(reading.mentioned, cutoffs.mentioned, task))
        return

    def sure(term: Term) -> bool:
        """Doubt about its label counts against a term by half at most, as a sure term is worth reporting."""
        return term.chance * (1 + _label_chance(_labels(term, task, cutoffs)[0], task)) / 2 >= cutoffs.term

    for term in apart(filter(sure, reading.terms)):
        yield from (({"term": term}, term.chance, label) for label in _labels(term, task, cutoffs))
    cutoff = cutoffs.implicit if "category" in task.elements else cutoffs.plain_implicit
    yield from (({"term": None}, 1.0, label) for label in _termless(reading.implicit, cutoff, task))


def _pairs(reading: Reading, task: Task, cutoffs: Cutoffs) -> Iterator[Found]:
    pairs = [p for p in reading.pairs if p.chance >= (cutoffs.pair if all(p[:2]) else cutoffs.implicit_pair)]
    terms = set(apart(pair.term for pair in pairs if pair.term))
    seen = set()
    for pair in sorted(pairs, key=lambda p: (not p.term, p.term, not p.opinion, p.opinion, -p.chance)):
        if pair.term and pair.term not in terms:
            continue
        for label in _labels(pair, task, cutoffs):
            # Without any span, nothing tells two sentences' repeats apart.
            if (key := (pair[:2], label.category, label.polarity, label.cue)) not in seen:
                seen.add(key)
                yield {"term": pair.term, "opinion": pair.opinion}, pair.chance, label


def _labels(found: Term | Pair, task: Task, cutoffs: Cutoffs) -> list[Label]:
    if not ("category" in task.elements and found.labels):
        return [found.plain]
    return [found.labels[0], *(label for label in found.labels[1:] if label.chance >= cutoffs.extra_category)]


def _termless(labels: Iterable[Label], cutoff: float, task: Task) -> Iterable[Label]:
    """Each label once, since without a span nothing tells two sentences' repeats apart."""
    with_category, with_polarity = "category" in task.elements, "polarity" in task.elements
    best: dict[tuple[object, ...], Label] = {}
    for label in sorted(labels, key=lambda label: -label.chance):
        if label.chance >= cutoff and (label.category is not None) == with_category:
            best.setdefault((label.category, label.polarity if with_polarity else 0, label.cue), label)
    return best.values()
