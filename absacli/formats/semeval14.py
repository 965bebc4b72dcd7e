"""The XML of SemEval 2014, whose terms and categories are separate lists."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from absacli.core.record import Record
from absacli.formats import semeval
from absacli.formats.semeval import attributes, block, offsets, read, sentence

__all__ = ["read", "unheld", "write"]


def write(records: Iterable[Record], out: BinaryIO) -> None:
    out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<sentences>\n')
    for record in records:
        labels = record["labels"]
        terms = [
            attributes(term=o["term"], polarity=o.get("polarity"), **offsets(o))
            for o in labels
            if o.get("term")
        ]
        categories = [
            attributes(category=o["category"], polarity=o.get("polarity"))
            for o in labels
            if o.get("category")
        ]
        inside = block("aspectTerms", "aspectTerm", terms) + block(
            "aspectCategories", "aspectCategory", categories
        )
        out.write(sentence(record, inside))
    out.write(b"</sentences>\n")


def unheld(record: Record) -> Iterator[str]:
    yield from semeval.unheld(record)
    for opinion in record["labels"]:
        if "term" in opinion and not opinion["term"]:
            yield "implicit terms"
        elif "term" in opinion and opinion.get("category"):
            yield "links between terms and categories"
