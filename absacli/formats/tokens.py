"""For the formats that give positions as indexes of space-separated tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from absacli.core.errors import DataError
from absacli.core.record import Opinion, Record
from absacli.core.spans import Span
from absacli.core.tasks import SPAN_KEYS


def token_spans(text: str) -> list[Span]:
    return [match.span() for match in re.finditer(r"\S+", text)]


def piece(element: str, text: str, tokens: list[Span], first: int, last: int) -> Opinion:
    if not 0 <= first <= last < len(tokens):
        raise DataError(
            f"the {element} is at tokens {first} to {last}, and the text has {len(tokens)}",
            "Count tokens from 0.",
        )
    start, end = tokens[first][0], tokens[last][1]
    return {element: text[start:end], SPAN_KEYS[element]: [start, end]}


class Tokenised:
    """A record's text, with a space added wherever a span starts or ends inside a token."""

    def __init__(self, record: Record) -> None:
        text = record["text"]
        edges = {
            at for opinion in record["labels"] for key in SPAN_KEYS.values() for at in opinion.get(key, ())
        }
        cuts = sorted(
            at for at in edges if 0 < at < len(text) and not re.search(r"\s", text[at - 1 : at + 1])
        )
        spaced = " ".join(text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True))
        self.text = re.sub(r"[\t\r\n]", " ", spaced)
        self._starts = sorted([*cuts, *(start for start, _ in token_spans(text))])

    def indexes(self, span: list[int]) -> range:
        first = min(bisect_left(self._starts, span[0]), len(self._starts) - 1)
        return range(first, max(first + 1, bisect_right(self._starts, span[1] - 1)))


def unheld(record: Record) -> Iterator[str]:
    if Tokenised(record).text != record["text"]:
        yield "the text's exact spacing"
