"""Three lines an aspect: the sentence with `$T$` in the term's place, the term, and its polarity."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import BinaryIO

from absacli.core.errors import DataError
from absacli.core.labels import polarity_name
from absacli.core.record import Opinion, Record
from absacli.formats.source import Source
from absacli.formats.text import one_line

SLOT = "$T$"
_NUMBERS = {"-1": "negative", "0": "neutral", "1": "positive"}


def read(source: Source) -> Iterator[tuple[int, Record]]:
    """A sentence repeats for each of its aspects, and the repeats make one record."""
    for text, group in groupby(_aspects(source), lambda aspect: aspect[1]):
        aspects = list(group)
        yield aspects[0][0], {"text": text, "labels": [opinion for _, _, opinion in aspects]}


def write(records: Iterable[Record], out: BinaryIO) -> None:
    for record in records:
        text = one_line(record["text"])
        for opinion in filter(lambda opinion: _has_one_slot(text, opinion), record["labels"]):
            start, end = opinion["span"]
            lines = (text[:start] + SLOT + text[end:], text[start:end], opinion["polarity"].capitalize())
            out.write("".join(f"{line}\n" for line in lines).encode())


def unheld(record: Record) -> Iterator[str]:
    text = record["text"]
    return (
        f"opinions whose text has {SLOT}" for opinion in record["labels"] if not _has_one_slot(text, opinion)
    )


def _has_one_slot(text: str, opinion: Opinion) -> bool:
    start, end = opinion["span"]
    marked = text[:start] + SLOT + text[end:]
    return bool(marked.find(SLOT) == start == marked.rfind(SLOT))


def _aspects(source: Source) -> Iterator[tuple[int, str, Opinion]]:
    lines = source.filled_lines()
    for number, sentence in lines:
        # A stray line takes only itself, so that the next sentence is found again.
        rest = [line for _, line in islice(lines, 2 if SLOT in sentence else 0)]
        try:
            if len(rest) < 2 or sentence.count(SLOT) > 1:
                raise DataError(f"expected a sentence with one {SLOT}, then a term, then a polarity")
            term, polarity = rest[0].strip(), polarity_name(_NUMBERS.get(rest[1].strip(), rest[1]))
        except DataError as error:
            source.reject(number, error, "\n".join([sentence, *rest]))
            continue
        start = sentence.find(SLOT)
        opinion = {"term": term, "span": [start, start + len(term)], "polarity": polarity}
        yield number, sentence.replace(SLOT, term), opinion
