"""The one grammar over token ids: which tokens may come next in an answer.

An answer is a walk over steps. A step is a trie of all that may stand at one place: fixed words, a label,
or a span of the text. Tries may share their first tokens, so a state follows every walk that still fits.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, Protocol

from absacli.core.answers import Job
from absacli.core.linearizers import LETTERS, Linearizer
from absacli.core.record import Opinion
from absacli.core.spans import Span, inside_word
from absacli.core.tasks import DIMENSIONS, SPAN_KEYS

MAX_UNITS = 24
"""The most words, marks and letters of a script without spaces in a term."""
MAX_UNITS_IF_CUT = 4
"""The same for a term that starts or ends inside a word."""
MAX_REPEATS = 5
"""After this many opinions in a row that it has already said, an answer must end."""

_SCALE = [hundredths / 100 for hundredths in range(100, 901)]

type Value = str | float | None
type Trie = dict[int, Any]
_VALUE = -1
"""The key under which a trie's node has its value, if something ends there."""


class Vocabulary(Protocol):
    """What the grammar needs of a tokenizer."""

    @property
    def stops(self) -> Sequence[int]:
        """The tokens that end an answer. The first is the one to write."""

    def encode(self, piece: str) -> Sequence[int]:
        """A piece of an answer, as it is tokenised after other pieces."""

    def edges(self, text: str) -> Iterable[int]:
        """Where the tokens of a text start and end."""


class State(Protocol):
    """A point in an answer."""

    @property
    def allowed(self) -> Collection[int] | None:
        """None allows any token, and none at all means that the answer is complete."""

    def after(self, token: int) -> State: ...


@dataclass(frozen=True)
class Free:
    """No constraint."""

    stops: Sequence[int]
    allowed: Collection[int] | None = None

    def after(self, token: int) -> Free:
        return Free(self.stops, ()) if token in self.stops else self


@dataclass(eq=False)
class _Step:
    linearizer: Linearizer
    trie: Trie
    element: str | None = None
    closes: bool = False
    """It is the last of an opinion whose values are known."""
    next: list[_Step] = field(default_factory=list)
    """After an opinion, the first of these ends the answer."""


class _Walk(NamedTuple):
    step: _Step
    node: Trie
    opinion: Opinion
    finished: tuple[Opinion, ...]


def loops(opinions: Sequence[Opinion]) -> bool:
    """A model that has begun to repeat itself would go on to its last token, for nothing."""
    said, last = opinions[:-MAX_REPEATS], opinions[-MAX_REPEATS:]
    return bool(said) and all(opinion in said for opinion in last)


class Constrained:
    def __init__(self, walks: Iterable[_Walk], tries: Callable[[_Step, Opinion], Iterable[Trie]]) -> None:
        # Two walks that have come to the same node have the same future.
        self._walks = list({(walk.step, id(walk.node)): walk for walk in reversed(list(walks))}.values())
        self._tries = tries

    @cached_property
    def _open(self) -> list[_Walk]:
        """Each walk, and those that go on from it to a next step without taking a token."""
        walks = self._walks[::-1]
        for step, node, opinion, finished in walks:  # it grows as it is read
            if _VALUE in node:
                opinion = opinion | node[_VALUE](step.element) if step.element else opinion
                opinion, finished = ({}, (*finished, opinion)) if step.closes else (opinion, finished)
                steps = step.next[:1] if step.closes and loops(finished) else step.next
                walks += [
                    _Walk(s, trie, opinion, finished) for s in steps for trie in self._tries(s, opinion)
                ]
        return walks

    @cached_property
    def allowed(self) -> Collection[int]:
        return set[int]().union(*(walk.node for walk in self._open)) - {_VALUE}

    def after(self, token: int) -> Constrained:
        moved = (_Walk(w.step, w.node[token], w.opinion, w.finished) for w in self._open if token in w.node)
        return Constrained(moved, self._tries)

    def result(self) -> tuple[Linearizer, list[Opinion]]:
        """The form that the answer took, and the opinions that are surely whole."""
        walk = min(reversed(self._walks), key=lambda walk: len(walk.finished))
        keys = [key for element in LETTERS for key in (element, SPAN_KEYS.get(element))]
        return walk.step.linearizer, [{k: each[k] for k in keys if k in each} for each in walk.finished]


class Grammar:
    """`exact` allows whole labels and contiguous spans. The paper's `bag` allows their tokens anyhow."""

    def __init__(self, vocabulary: Vocabulary, decoding: str = "exact") -> None:
        self.vocabulary, self.decoding = vocabulary, decoding
        self._first_steps = lru_cache(maxsize=256)(self._build)
        self._spans = lru_cache(maxsize=8)(self._span_trie)  # the views of a text share it

    def start(self, job: Job) -> State:
        if self.decoding == "free":
            return Free(self.vocabulary.stops)

        def tries(step: _Step, opinion: Opinion) -> Iterable[Trie]:
            linearizer, element = step.linearizer, step.element
            if job.given and element == "term":
                return [self._choices(linearizer, element, [job.given["term"]])]
            if element in opinion and self.decoding == "exact":  # a paraphrase says the polarity twice
                return [self._choices(linearizer, element, [opinion[element]])]
            return [step.trie, spans] if element in SPAN_KEYS else [step.trie]

        first = job.linearizers[0]
        copies = not job.given and any(element in SPAN_KEYS for element in first.elements)
        spans = self._spans(job.text, first.escape) if copies else {}
        steps = self._first_steps(job.linearizers, job.categories, job.polarities, job.given is not None)
        return Constrained((_Walk(step, step.trie, {}, ()) for step in steps), tries)

    def _build(
        self,
        linearizers: Sequence[Linearizer],
        categories: Sequence[str],
        polarities: Sequence[str],
        one: bool,
    ) -> list[_Step]:
        values: dict[str, Sequence[Value]] = {"category": categories, "polarity": polarities}
        values |= dict.fromkeys(DIMENSIONS, _SCALE)
        starts = []
        for linearizer in linearizers:
            frame = linearizer.frame
            slots = [
                _Step(linearizer, self._choices(linearizer, slot, values.get(slot, [None])), slot)
                for slot in frame.slots
            ]
            for joint, (slot, following) in zip(frame.joints, pairwise(slots), strict=True):
                slot.next = [self._words(linearizer, joint, following)]
            slots[-1].closes = self.decoding == "exact"
            slots[-1].next = [self._words(linearizer, frame.last, None)]
            starts.append(self._words(linearizer, frame.first, slots[0]))
            if not one:
                slots[-1].next.append(self._words(linearizer, frame.between, slots[0]))
                starts.append(self._words(linearizer, frame.none, None))
        return starts

    def _words(self, linearizer: Linearizer, words: str, following: _Step | None) -> _Step:
        tokens = [*self.vocabulary.encode(words), *([] if following else self.vocabulary.stops[:1])]
        return _Step(linearizer, _trie([(tokens, None)]), next=[following] if following else [])

    def _choices(self, linearizer: Linearizer, element: str, values: Sequence[Value]) -> Trie:
        entries = [(self.vocabulary.encode(linearizer.written(element, v)), _Label(v)) for v in values]
        return _bag(entries) if self.decoding == "bag" else _trie(entries)

    def _span_trie(self, text: str, escape: Callable[[str], str]) -> Trie:
        encode, stops = self.vocabulary.encode, set(self.vocabulary.stops)
        if self.decoding == "bag":
            return _bag([([token for token in encode(f" {text}") if token not in stops], _Label(None))])
        spans = _spans_of(text, self.vocabulary.edges(text))
        entries = ((encode(escape(text[start:end])), _Slice(text, start, end)) for start, end in spans)
        return _trie(entry for entry in entries if entry[0] and stops.isdisjoint(entry[0]))


class _Label(NamedTuple):
    value: Value

    def __call__(self, element: str) -> Opinion:
        return {element: self.value}


class _Slice(NamedTuple):
    text: str
    start: int
    end: int

    def __call__(self, element: str) -> Opinion:
        return {element: self.text[self.start : self.end], SPAN_KEYS[element]: [self.start, self.end]}


def _trie(entries: Iterable[tuple[Sequence[int], object]]) -> Trie:
    """Of entries with the same tokens, the first is kept."""
    root: Trie = {}
    for tokens, value in entries:
        node = root
        for token in tokens:
            node = node[token] if token in node else node.setdefault(token, {})
        node.setdefault(_VALUE, value)
    return root


def _bag(entries: Sequence[tuple[Sequence[int], object]]) -> Trie:
    """One or more of the entries' tokens."""
    loop: Trie = {_VALUE: _Label(None)}
    root: Trie = dict.fromkeys(chain.from_iterable(tokens for tokens, _ in entries), loop)
    loop.update(root)
    return root


def _spans_of(text: str, token_edges: Iterable[int]) -> Iterator[Span]:
    """Those of whole words first, so that "tea" is not found in "steak"."""
    solid = [match.span() for match in re.finditer(r"\S+", text)]
    inner = {
        at for start, end in solid for at in range(start + 1, end) if unicodedata.category(text[at])[0] != "M"
    }
    whole = {at for at in inner if not inside_word(text, at)}
    cuts = inner.intersection(token_edges) - whole
    starts, ends = (sorted(whole.union(edge[side] for edge in solid)) for side in (0, 1))
    for start in starts:
        nearest = bisect_right(ends, start)
        yield from ((start, end) for end in ends[nearest : nearest + MAX_UNITS])
    all_ends = sorted(cuts.union(ends))
    for start in sorted(cuts.union(starts)):
        furthest = ends[min(bisect_right(ends, start) + MAX_UNITS_IF_CUT, len(ends)) - 1]
        near = all_ends[bisect_right(all_ends, start) : bisect_right(all_ends, furthest)]
        yield from ((start, end) for end in near[:MAX_UNITS] if start in cuts or end in cuts)
