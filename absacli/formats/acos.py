"""`text<TAB>1,2 CATEGORY 0 0,1<TAB>...`: token ranges of the term and the opinion, end exclusive."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.spans import Span
from absacli.formats.source import Source
from absacli.formats.tokens import Tokenised, piece, token_spans, unheld
from absacli.formats.tuples import NULL, explicit

__all__ = ["read", "unheld", "write"]

POLARITIES = ("negative", "neutral", "positive")
_QUAD = re.compile(r"(-?\d{1,9}),(-?\d{1,9}) (.+) ([012]) (-?\d{1,9}),(-?\d{1,9})")


def read(source: Source) -> Iterator[tuple[int, Record]]:
    for number, line in source.filled_lines():
        text, *quads = line.split("\t")
        tokens = token_spans(text)
        try:
            labels = [_opinion(quad.strip(), text, tokens) for quad in quads if quad.strip()]
        except DataError as error:
            source.reject(number, error, line)
        else:
            yield number, {"text": text, "labels": labels}


def write(records: Iterable[Record], out: BinaryIO) -> None:
    for record in records:
        tokens = Tokenised(record)
        cells = [tokens.text]
        for opinion in record["labels"]:
            term, words = (_range(tokens, opinion.get(key)) for key in ("span", "opinion_span"))
            category = " ".join((opinion["category"] or NULL).split())
            cells.append(f"{term} {category} {POLARITIES.index(opinion['polarity'])} {words}")
        out.write(("\t".join(cells) + "\n").encode())


def _range(tokens: Tokenised, span: list[int] | None) -> str:
    indexes = tokens.indexes(span) if span else range(-1, -1)
    return f"{indexes.start},{indexes.stop}"


def _opinion(quad: str, text: str, tokens: list[Span]) -> Opinion:
    if not (match := _QUAD.fullmatch(quad)):
        raise DataError(f"{shown(quad)} is not a quadruple", "Write it as 1,2 CATEGORY 0 0,1.")
    opinion: Opinion = {}
    for element, start, end in (("term", *match.group(1, 2)), ("opinion", *match.group(5, 6))):
        implicit = start == end == "-1"
        opinion |= {element: None} if implicit else piece(element, text, tokens, int(start), int(end) - 1)
    return opinion | {"category": explicit(match[3]), "polarity": POLARITIES[int(match[4])]}
