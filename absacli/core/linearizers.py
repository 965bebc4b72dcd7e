"""Opinions as the text that a generator writes. `parsing.py` undoes it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from absacli.core.errors import UsageError, shown, unknown
from absacli.core.record import Opinion
from absacli.core.spans import position
from absacli.core.tasks import SPAN_KEYS, Task, names, tasks_held_by

STYLES = ("markers", "paraphrase", "json")
MARKED = {"term": "A", "category": "C", "opinion": "O", "polarity": "P"}
LETTERS = MARKED | {"valence": "V", "arousal": "R"}
"""Only JSON has a place for the last two."""
ELEMENT_OF = {letter: element for element, letter in LETTERS.items()}
CATEGORICAL = tasks_held_by(MARKED)
POLARITY_WORDS = {"positive": "great", "neutral": "ok", "negative": "bad", "conflict": "mixed"}
IMPLICIT_WORDS = ("it", "null", "NULL")
NO_OPINION = "none"
ORDER_FIELD = "element_order"
JSON_NULL = re.compile(r"\\*NULL")
"""The implicit element, and the real words that get one more backslash to differ from it."""

# By the task's letters. A parser that is not told the task tries them in this order.
PARAPHRASES = {
    "AP": "It is {polarity} because {term} is {polarity}",
    "AOP": "It is {polarity} because {term} is {opinion}",
    "A": "It is about {term}",
    "ACP": "{category} is {polarity} because {term} is {polarity}",
    "ACOP": "{category} is {polarity} because {term} is {opinion}",
    "AC": "{category} is about {term}",
    "C": "{category} is discussed",
    "CP": "{category} is {polarity}",
}
_NEEDS_QUOTES = {
    "markers": re.compile(r'["\[\]{}<>]|^ | $|  |^$'),
    "paraphrase": re.compile(r'["\[\]{}<>]|^ | $|  |^$|(?<!\S)(is|because)(?!\S)'),
}


@dataclass(frozen=True)
class Frame:
    """The fixed words of an answer. Grammars and targets are both made from them, so they can't disagree."""

    slots: tuple[str, ...]
    first: str
    joints: tuple[str, ...]
    """Between one slot and the next."""
    between: str
    """From an opinion's last slot to the next one's first."""
    last: str
    none: str


@dataclass(frozen=True)
class Linearizer:
    style: str
    order: str
    """The elements' letters, as in `ACP`."""

    @cached_property
    def elements(self) -> tuple[str, ...]:
        return tuple(ELEMENT_OF[letter] for letter in self.order)

    @cached_property
    def frame(self) -> Frame:
        if self.style == "json":
            head, *rest = (f'"{element}": "' for element in self.elements)
            joints = tuple(f'", {key}' for key in rest)
            first, between = f'{{"opinions": [{{{head}', f'"}}, {{{head}'
            return Frame(self.elements, first, joints, between, '"}]}', '{"opinions": []}')
        if self.style == "markers":
            pattern, separator = "".join(f" [{LETTERS[e]}] {{{e}}}" for e in self.elements), " [;]"
        else:
            pattern, separator = " " + PARAPHRASES[letters(self.elements)], " [SSEP]"
        parts = re.split(r" \{(\w+)\}", pattern)
        first, *words, last = parts[::2]
        return Frame(
            tuple(parts[1::2]), first, tuple(words), last + separator + first, last, f" {NO_OPINION}"
        )

    def source(self, text: str, given: Opinion | None = None) -> str:
        """A sequence-to-sequence model's input: the text, and the markers that say what is asked."""
        term = Linearizer("markers", self.order).written("term", given["term"]) if given else ""
        return f"{text} |" + "".join(f" [{letter}]{term * (letter == 'A')}" for letter in self.order)

    def linearize(self, text: str, opinions: Iterable[Opinion]) -> str:
        return self.joined(self.arranged(text, opinions))

    def arranged(self, text: str, opinions: Iterable[Opinion]) -> list[Opinion]:
        """Without repeats, in order of position. Those that have no place come last."""

        def place(opinion: Opinion) -> list[tuple[int, int]]:
            pieces = [element for element in SPAN_KEYS if element in self.elements] or SPAN_KEYS
            return [position(text, opinion, element) or (len(text), 0) for element in pieces]

        kept: dict[tuple[str, ...], Opinion] = {}
        for opinion in sorted(opinions, key=place):
            kept.setdefault(tuple(self.written(e, opinion[e]) for e in self.elements), opinion)
        return list(kept.values())

    def joined(self, opinions: Sequence[Opinion]) -> str:
        return "".join(self.pieces(opinions)).strip()

    def pieces(self, opinions: Sequence[Opinion]) -> list[str]:
        """Fixed words and values in turn. Each is tokenised on its own."""
        frame, pieces = self.frame, list[str]()
        for opinion in opinions:
            for words, slot in zip((frame.between, *frame.joints), frame.slots, strict=True):
                pieces += [words, self.written(slot, opinion[slot])]
        return [frame.first, *pieces[1:], frame.last] if pieces else [frame.none]

    def written(self, element: str, value: str | float | None) -> str:
        """A value as it stands in its slot."""
        if isinstance(value, int | float):
            return f"{value:.2f}"
        if self.style == "json":
            return "NULL" if value is None else self.escape(value)
        if value is None:
            return " it" if element == "term" else " null"
        if element == "polarity":
            return f" {POLARITY_WORDS[value]}"
        return self.escape(value.replace("#", " ").lower() if element == "category" else value)

    @property
    def escape(self) -> Callable[[str], str]:
        return _ESCAPES[self.style]


def _in_json(value: str) -> str:
    return json.encoder.encode_basestring("\\" + value if JSON_NULL.fullmatch(value) else value)[1:-1]


def _quoter(special: re.Pattern[str]) -> Callable[[str], str]:
    """Quotes rather than backslashes, for which T5 has no token."""

    def escape(value: str) -> str:
        plain = value.isprintable() and value not in IMPLICIT_WORDS and not special.search(value)
        return f" {value if plain else json.encoder.encode_basestring(value)}"

    return escape


_ESCAPES = {"json": _in_json} | {style: _quoter(special) for style, special in _NEEDS_QUOTES.items()}


def letters(elements: Collection[str]) -> str:
    """The usual order of some elements."""
    return "".join(letter for element, letter in LETTERS.items() if element in elements)


def all_orders(task: Task) -> list[str]:
    return ["".join(order) for order in permutations(linearizer_for(task).order)]


def linearizer_for(task: Task, style: str = "markers", order: str | None = None) -> Linearizer:
    """`order` may be written `CAP`, `c,a,p` or `[C] [A] [P]`."""
    if style not in STYLES:
        raise unknown("linearizer", style, STYLES)
    if task.dimensional and style != "json":
        raise UsageError(
            f"{task.name} has no linearization but json", f"Or choose from: {names(CATEGORICAL)}."
        )
    usual = letters(task.elements)
    chosen = usual if order is None else re.sub(r"[\s,\[\]]", "", order).upper()
    if sorted(chosen) != sorted(usual):
        meanings = ", ".join(f"{letter} {ELEMENT_OF[letter]}" for letter in usual)
        raise UsageError(f"{shown(order)} is not an order of {task.name}", f"Give each once: {meanings}.")
    if style == "paraphrase" and chosen != usual:
        raise UsageError("the paraphrase template has one order", "Use the markers or json linearizer.")
    return Linearizer(style, chosen)
