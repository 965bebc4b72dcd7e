"""The XML of SemEval 2015 and 2016. The reader takes that of 2014 too."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.spans import from_offsets, occurrences
from absacli.formats.source import MAX_LINE, Source
from absacli.formats.spool import look_ahead
from absacli.formats.tuples import NULL, explicit

MAX_DEPTH = 100
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TERM_ATTRIBUTES = {"opinion": "target", "aspectterm": "term", "aspectcategory": None}


def read(source: Source) -> Iterator[tuple[int, Record]]:
    """In a file with no opinion at all, the sentences are not annotated; in any other, they have none."""
    annotated, parsed = look_ahead(_parsed(source), lambda item: item[1].get("labels"))
    for line, record, fault in parsed:
        if fault:
            source.reject(line, DataError(*fault), record["xml"])
            continue
        if not annotated:
            del record["labels"]
        yield line, record


def write(records: Iterable[Record], out: BinaryIO) -> None:
    out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<Reviews>\n')
    for review, group in groupby(records, lambda record: record.get("review_id")):
        out.write(f"  <Review{attributes(rid=review)}>\n  <sentences>\n".encode())
        for record in group:
            rows = [
                attributes(
                    target=(opinion["term"] or NULL) if "term" in opinion else None,
                    category=opinion.get("category"),
                    polarity=opinion.get("polarity"),
                    **(offsets(opinion) if "term" in opinion else {}),
                )
                for opinion in record["labels"]
            ]
            out.write(sentence(record, block("Opinions", "Opinion", rows)))
        out.write(b"  </sentences>\n  </Review>\n")
    out.write(b"</Reviews>\n")


def unheld(record: Record) -> Iterator[str]:
    if _NOT_IN_XML.search(record["text"]):
        yield "control characters"


def sentence(record: Record, inside: str) -> bytes:
    text = escape(_NOT_IN_XML.sub(" ", record["text"]), {"\r": "&#13;"})
    head = attributes(id=record.get("id"), OutOfScope=record.get("OutOfScope"))
    return f"    <sentence{head}>\n      <text>{text}</text>\n{inside}    </sentence>\n".encode()


def block(outer: str, inner: str, rows: list[str]) -> str:
    lines = "".join(f"        <{inner}{row}/>\n" for row in rows)
    return f"      <{outer}>\n{lines}      </{outer}>\n" if rows else ""


def attributes(**values: object) -> str:
    return "".join(
        f" {name}={quoteattr(_NOT_IN_XML.sub(' ', str(value)))}"
        for name, value in values.items()
        if value is not None
    )


def offsets(opinion: Opinion) -> dict[str, int]:
    return dict(zip(("from", "to"), opinion.get("span", (0, 0)), strict=True))


class _Sentences:
    """Collects each `sentence` element as expat meets it, and keeps nothing else."""

    def __init__(self, source: Source) -> None:
        self.source, self.parser = source, expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = lambda data: self._tree.data(data) if self._tree else None
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity
        self.done: list[tuple[int, Element, str | None]] = []
        self.root: str | None = None
        self._tree: TreeBuilder | None = None
        self._review: str | None = None
        self._depth = self._sentence_depth = self._line = 0

    def _start(self, tag: str, values: dict[str, str]) -> None:
        tag, self._depth = tag.lower(), self._depth + 1
        self.root = self.root or tag
        if self._depth > MAX_DEPTH:
            raise self.source.error(self.parser.CurrentLineNumber, f"the XML is over {MAX_DEPTH} levels deep")
        if tag == "review":
            self._review = values.get("rid")
        elif tag == "sentence" and not self._tree:
            self._tree, self._sentence_depth, self._line = (
                TreeBuilder(),
                self._depth,
                self.parser.CurrentLineNumber,
            )
        if self._tree:
            self._tree.start(tag, values)
        elif tag == "opinion":
            cause = "an Opinion stands outside any sentence, as in SemEval's text-level files"
            raise self.source.error(self.parser.CurrentLineNumber, cause, "Give the sentence-level file.")

    def _end(self, tag: str) -> None:
        if self._tree:
            element = self._tree.end(tag.lower())
            if self._depth == self._sentence_depth:
                self.done.append((self._line, element, self._review))
                self._tree = None
        elif tag.lower() == "review":
            self._review = None
        self._depth -= 1

    def _refuse_entity(self, *_: object) -> None:
        raise self.source.error(
            self.parser.CurrentLineNumber,
            "the XML has entities of its own",
            "Write their text in their place.",
        )


def _parsed(source: Source) -> Iterator[tuple[int, Record, tuple[str, str] | None]]:
    sentences, pending, found = _Sentences(source), 0, False
    blocks = source.blocks()
    while True:
        text = next(blocks, None)
        try:
            source.check_decoded(text or "")
            sentences.parser.Parse(text or "", text is None)
        except expat.ExpatError as error:
            cause = f"invalid XML ({expat.ErrorString(error.code)})"
            raise source.error(error.lineno, cause, "Look for a bare & or <, or a missing end.") from None
        except DataError as error:
            error.where = error.where or source.name
            raise
        pending = 0 if sentences.done else pending + len(text or "")
        if pending > MAX_LINE:
            raise source.error(
                sentences.parser.CurrentLineNumber, f"no sentence ends in {MAX_LINE:,} characters"
            )
        for line, element, review in sentences.done:
            found = True
            try:
                yield line, _record(element, review), None
            except DataError as error:
                yield line, {"xml": tostring(element, "unicode")}, (error.cause, error.fix)
        sentences.done.clear()
        if text is None:
            break
    if not found and sentences.root not in ("reviews", "sentences"):
        raise source.error(None, "the XML has no sentence elements", "Give a file in SemEval's layout.")


def _record(element: Element, review: str | None) -> Record:
    text = "".join(piece for child in element.findall("text") for piece in child.itertext())
    labels = [_opinion(child, text) for child in element.iter() if child.tag in _TERM_ATTRIBUTES]
    return {**element.attrib, **({"review_id": review} if review else {}), "text": text, "labels": labels}


def _opinion(element: Element, text: str) -> Opinion:
    opinion: Opinion = {}
    values = {name.lower(): value for name, value in element.attrib.items()}
    if (name := _TERM_ATTRIBUTES[element.tag]) in values:
        written = values[name or ""]
        try:
            start, end = (int(values.get(key) or -1) for key in ("from", "to"))
        except ValueError:
            raise DataError(f"the offsets of {shown(written)} are not whole numbers") from None
        span = from_offsets(text, written, start, end) if start < end else None
        term = opinion["term"] = written if span else explicit(written)
        # A term that differs from its place only in case stays as written, and so has no span.
        if term and not span and text[max(start, 0) : max(end, 0)].casefold() != term.casefold():
            span = min(occurrences(text, term), key=lambda found: abs(found[0] - start), default=None)
        if span:
            opinion["span"] = list(span)
    return opinion | {key: values[key] for key in ("category", "polarity") if values.get(key)}
