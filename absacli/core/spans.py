"""Finding terms in a text. A span counts code points, and its end is exclusive."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from absacli.core.tasks import ELEMENTS, SPAN_KEYS

type Span = tuple[int, int]

# Thai, Lao, Myanmar, Khmer, CJK punctuation, kana, Han and full-width forms: no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef"
_NO_WORD = re.compile(rf"[{UNSPACED}\ufe00-\ufe0f]")  # an emoji's variation selector counts as a mark


@lru_cache(maxsize=4096)
def script_of(letter: str) -> str:
    """Such as LATIN. It is empty unless the letter is part of a word that spaces set off."""
    if _NO_WORD.match(letter) or unicodedata.category(letter)[0] not in "LMN":
        return ""
    return unicodedata.name(letter, "").partition(" ")[0]


def inside_word(text: str, position: int) -> bool:
    """Whether a cut at `position` splits a word, in a script that marks words with spaces."""
    return 0 < position < len(text) and all(map(script_of, text[position - 1 : position + 1]))


def occurrences(text: str, term: str, whole_words: bool = True) -> list[Span]:
    """Where `term` stands in `text`. With `whole_words`, inside longer words only if nowhere else."""
    found = []
    start = text.find(term) if term else -1
    while start >= 0:
        found.append((start, start + len(term)))
        start = text.find(term, start + len(term))
    if len(found) < 2 or not whole_words:
        return found
    return [span for span in found if not (inside_word(text, span[0]) or inside_word(text, span[1]))] or found


def near_occurrences(text: str, term: str) -> list[Span]:
    """The places that differ from `term` at most in letter case and spacing."""
    pattern = r"\s*".join(map(re.escape, "".join(term.split())))
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)] if pattern else []


def loose_occurrences(text: str, term: str) -> list[Span]:
    return occurrences(text, term) or near_occurrences(text, term)


def position(text: str, opinion: Mapping[str, Any], element: str = "term") -> Span | None:
    """Where an opinion's term stands: its span, or the best guess for a term that has none."""
    if span := opinion.get(SPAN_KEYS[element]):
        return span[0], span[1]
    return next(iter(loose_occurrences(text, opinion.get(element) or "")), None)


def from_offsets(text: str, term: str, start: int, end: int) -> Span | None:
    """The span that another tool's offsets mean, be they code points or UTF-16 units."""
    if 0 <= start < end <= len(text) and text[start:end] == term:
        return start, end
    start = len(text.encode("utf-16-le", "replace")[: 2 * max(start, 0)].decode("utf-16-le", "ignore"))
    return (start, start + len(term)) if term and text.startswith(term, start) else None


def add_spans(text: str, opinions: Iterable[dict[str, Any]]) -> None:
    """Give spans to opinions from a format that has none. A repeated opinion takes the next occurrence."""
    seen: Counter[tuple[object, ...]] = Counter()
    for opinion in opinions:
        key = tuple(map(opinion.get, ELEMENTS))
        for element, span_key in SPAN_KEYS.items():
            if span_key not in opinion and (found := occurrences(text, opinion.get(element) or "")):
                opinion[span_key] = list(found[min(seen[key], len(found) - 1)])
        seen[key] += 1


def stripped(text: str, start: int, end: int, letters: str | None = None) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip(letters))
    return start, start + len(piece.strip(letters))
