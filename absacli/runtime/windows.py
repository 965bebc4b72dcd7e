"""From a text to the token windows that the encoder reads."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokenizers import Tokenizer

from absacli.core.spans import Span, stripped
from absacli.runtime.folder import Framing

MAX_WIDTH = 14
"""The most tokens in a term."""


type Encoded = tuple[list[int], list[Span]]
"""A text's tokens, and their places in it."""


def for_plain_text(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "</s>" in a review is text
    return tokenizer


def encode_with(tokenizer: Tokenizer, text: str) -> Encoded:
    encoding = tokenizer.encode(text, add_special_tokens=False)
    return encoding.ids, encoding.offsets


class Window(NamedTuple):
    ids: list[int]
    offsets: list[Span]
    """Each token's place in the whole text. The framing tokens get an empty one."""
    own: range
    """The tokens at which this window's terms may start. Its neighbours answer for the rest."""
    start: int
    """Where its sentence starts in the text."""
    sentence: str
    """Empty if the sentence takes several windows."""
    asks: int = 0
    """If it ends with a given term, that term's place in their list."""

    def tokens_of(self, span: Span) -> Span | None:
        """The first and last token of a span that starts in this window's own part."""
        inside = [
            at for at, (start, end) in enumerate(self.offsets) if max(start, span[0]) < min(end, span[1])
        ]
        return (inside[0], inside[-1]) if inside and inside[0] in self.own else None


class Windower:
    def __init__(self, encode: Callable[[str], Encoded], framing: Framing) -> None:
        self.encode, self.framing = encode, framing

    def windows(self, text: str, parts: list[Span]) -> list[Window]:
        return [window for part in parts for window in self._cut(text, *part)]

    def with_terms(self, text: str, terms: Sequence[tuple[str | None, Span | None]]) -> list[Window]:
        """For each term, the window that holds it, followed by the term as a second segment."""
        windows = self.windows(text, [stripped(text, 0, len(text))]) if terms else []
        starts = [window.offsets[window.own[0]][0] for window in windows]
        made, framing = [], self.framing
        for place, (term, span) in enumerate(terms if windows else ()):
            window = windows[max(bisect_right(starts, span[0]) - 1, 0) if span else 0]
            asked = self.encode(term or "NULL")[0][:MAX_WIDTH]
            ids = window.ids[: len(window.ids) - len(framing.after)] + framing.between + asked + framing.after
            made.append(window._replace(ids=ids, asks=place))
        return made

    def _cut(self, text: str, start: int, end: int) -> Iterator[Window]:
        ids, places = self.encode(text[start:end])
        offsets = [(start + first, start + last) for first, last in places]
        before, after, size = self.framing.before, self.framing.after, self.framing.window
        # Each term is read whole, with context, by the window that owns its first token.
        left, right = size // 8, min(size // 8 + MAX_WIDTH, size // 2)
        owned = 0
        while owned < len(ids):
            first = max(0, min(owned - left, len(ids) - size))
            last = min(first + size, len(ids))
            own_end = last if last == len(ids) else last - right
            yield Window(
                before + ids[first:last] + after,
                [(0, 0)] * len(before) + offsets[first:last] + [(0, 0)] * len(after),
                range(owned - first + len(before), own_end - first + len(before)),
                start,
                text[start:end] if len(ids) <= size else "",
            )
            owned = own_end
