"""Making a generator's opinions valid: terms become slices of the text, and labels the schema's."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from absacli.core.labels import POLARITIES, category_key, is_polarity, polarity_name
from absacli.core.linearizers import POLARITY_WORDS
from absacli.core.record import Opinion
from absacli.core.spans import UNSPACED, Span, inside_word, occurrences
from absacli.core.tasks import DIMENSIONS, SPAN_KEYS

type Repair = dict[str, Any]

MAX_EDITED = 100
"""A longer term is not searched for with edits."""
_WORD = re.compile(rf"[^\W{UNSPACED}]+|\w")
_IMPLICIT = ("", "it", "null", "none", "n/a", "implicit")
_POLARITY_WORDS = {word: name for name, word in POLARITY_WORDS.items()} | {
    **{name: name for name in POLARITIES},
    **{"good": "positive", "okay": "neutral"},
}


class Snapper:
    """For one text. Without `categories`, any category passes."""

    def __init__(self, text: str, categories: Sequence[str], polarities: Collection[str]) -> None:
        self.text, self.categories, self.polarities = text, tuple(categories), polarities
        self._found: dict[str, Span | None] = {}

    def snap(self, opinions: Iterable[Opinion]) -> tuple[list[Opinion], list[Repair]]:
        """The opinions that can be saved, each once, and a note of each change."""
        kept, repairs = dict[str, Opinion](), list[Repair]()
        for opinion in opinions:
            valid: Opinion = {}
            for element, value in opinion.items():
                if (snapped := self._snapped(element, value)) is None:
                    where = "the text" if element in SPAN_KEYS else "the schema"
                    repairs.append({"dropped": opinion, "cause": f"the {element} is not in {where}"})
                    break
                valid |= snapped
            else:
                changed = [element for element in opinion if not _same(element, opinion, valid)]
                repairs += [{"element": e, "from": opinion[e], "to": valid[e]} for e in changed]
                if kept.setdefault(repr(valid), valid) is not valid:
                    repairs.append({"dropped": opinion, "cause": "it is a repeat"})
        return list(kept.values()), repairs

    def _snapped(self, element: str, value: str | None) -> Opinion | None:
        if element in DIMENSIONS:  # parsing holds them to their scale
            return {element: value}
        if element == "polarity":
            polarity = nearest_polarity(value or "")
            return {element: polarity} if polarity in self.polarities else None
        if element == "category":
            category = _nearest_category(value or "", self.categories) if self.categories else value
            return {element: category} if category or not self.categories else None
        if value is None:
            return {element: None}
        if value not in self._found:
            self._found[value] = self._find(value.strip())
        if span := self._found[value]:
            return {element: self.text[slice(*span)], SPAN_KEYS[element]: list(span)}
        return {element: None} if value.strip().lower() in _IMPLICIT else None

    def _find(self, term: str) -> Span | None:
        """As written; but for case, accents and spacing; without punctuation; in a word; with edits."""
        text, inner = self.text, term.strip("\"'`“”«».,;:!?*")
        if term.lower() in _IMPLICIT:  # only a real word of the text, spelt just so, is not the implicit one
            return next(filter(self._is_whole, occurrences(text, term)), None)
        partial: list[Span] = []
        for find in (lambda each: occurrences(text, each), self._folded_occurrences):
            for spans in map(find, dict.fromkeys((term, inner))):
                if whole := next(filter(self._is_whole, spans), None):
                    return whole
                partial += spans
        # A compound's part may be a term, but "tea" is no part of "steak".
        for start, end in partial:
            if end - start > 3 or not (inside_word(text, start) and inside_word(text, end)):
                return start, end
        return self._edited(inner)

    def _is_whole(self, span: Span) -> bool:
        return not (inside_word(self.text, span[0]) or inside_word(self.text, span[1]))

    @cached_property
    def _folded(self) -> tuple[str, list[int]]:
        """The folded text, and the place in the text of each of its characters."""
        pieces = list(map(_fold_letter, self.text))
        return "".join(pieces), [at for at, piece in enumerate(pieces) for _ in piece]

    def _folded_occurrences(self, term: str) -> list[Span]:
        folded, places = self._folded
        spans = []
        for start, end in occurrences(folded, _fold(term), whole_words=False):
            first, last = places[start], places[end - 1] + 1
            while last < len(self.text) and "\u0300" <= self.text[last] <= "\u036f":
                last += 1
            if _fold(self.text[first:last]) == folded[start:end]:  # not half of a ligature or syllable
                spans.append((first, last))
        return spans

    @cached_property
    def _words(self) -> list[Span]:
        return [match.span() for match in _WORD.finditer(self.text)]

    def _edited(self, term: str) -> Span | None:
        if len(term) > MAX_EDITED or not (key := _fold(term)):
            return None
        size, words, phrases = len(_WORD.findall(term)), self._words, dict[str, Span]()
        for first, (start, _) in enumerate(words):
            if _fold_letter(self.text[start])[:1] == key[0]:
                for _, end in words[first + max(size - 2, 0) : first + size + 1]:
                    phrases.setdefault(_fold(self.text[start:end]), (start, end))
        nearest = _nearest(key, phrases)
        return phrases[nearest] if nearest else None


@lru_cache(maxsize=256)
def nearest_polarity(word: str) -> str | None:
    key = _fold(word).strip("\"'.,;!*")
    if is_polarity(key):
        return polarity_name(key)
    return _POLARITY_WORDS.get(key) or _POLARITY_WORDS.get(_nearest(key, _POLARITY_WORDS) or "")


@lru_cache(maxsize=4096)
def _nearest_category(written: str, categories: tuple[str, ...]) -> str | None:
    """By its key; else the one category that has all its words, as for "service"; else with edits."""
    keys = {category_key(category): category for category in categories}
    if (key := category_key(written)) in keys:
        return keys[key]
    words = _label_words(written)
    holders = [category for category in categories if words and words <= _label_words(category)]
    if holders:
        return holders[0] if len(holders) == 1 else None
    return keys.get(_nearest(key, keys) or "")


def _label_words(label: str) -> set[str]:
    return set(map(_fold, re.findall(r"[^\W_]+", label)))


def _nearest(key: str, choices: Iterable[str]) -> str | None:
    """The one choice within an edit for every four letters, at most three.

    Short words and first letters are never edited: "food" is no slip for "good".
    """
    alike = [choice for choice in choices if choice[:1] == key[:1]]
    ranked = process.extract(key, alike, scorer=OSA.distance, score_cutoff=3, limit=2)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None
    choice, edits, _ = ranked[0]
    size = max(len(key), len(choice))
    return choice if size > 4 and edits <= size // 4 else None


def _same(element: str, before: Opinion, after: Opinion) -> bool:
    if element == "category" and before[element] and after[element]:
        return category_key(before[element]) == category_key(after[element])
    return bool(before[element] == after[element])


@lru_cache(maxsize=1 << 16)
def _fold_letter(letter: str) -> str:
    return re.sub(r"[\s\u0300-\u036f]", "", unicodedata.normalize("NFKD", letter.casefold())).casefold()


def _fold(text: str) -> str:
    return "".join(map(_fold_letter, text))
