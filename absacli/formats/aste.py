"""`text####[([term's tokens], [opinion's tokens], 'POS'), ...]`"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.tasks import SPAN_KEYS
from absacli.formats.source import Source
from absacli.formats.tokens import Tokenised, piece, token_spans, unheld
from absacli.formats.tuples import SEPARATOR, read_lines

__all__ = ["read", "unheld", "write"]


def read(source: Source) -> Iterator[tuple[int, Record]]:
    return read_lines(source, _opinions)


def write(records: Iterable[Record], out: BinaryIO) -> None:
    for record in records:
        tokens = Tokenised(record)
        rows = [
            (
                *(list(tokens.indexes(opinion[key])) for key in SPAN_KEYS.values()),
                opinion["polarity"][:3].upper(),
            )
            for opinion in record["labels"]
        ]
        out.write(f"{tokens.text}{SEPARATOR}{rows!r}\n".encode())


def _opinions(text: str, rows: Sequence[Any]) -> list[Opinion]:
    tokens, opinions = token_spans(text), []
    for row in rows:
        match row:
            case [[*term], [*words], str(polarity)] if (
                term and words and all(type(i) is int for i in term + words)
            ):
                opinions.append(
                    piece("term", text, tokens, min(term), max(term))
                    | piece("opinion", text, tokens, min(words), max(words))
                    | {"polarity": polarity}
                )
            case _:
                raise DataError(f"{shown(row)} is not a triplet", "Write it as ([1, 2], [0], 'POS').")
    return opinions
