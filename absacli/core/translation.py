"""What a translator is asked, and how its answer becomes a labelled record."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.spans import Span, inside_word, near_occurrences, occurrences, position
from absacli.core.tasks import SPAN_KEYS

MAX_ENDING = 3
"""How many letters an inflection may add to a term."""

type Pair = tuple[Record, Record]
"""A record and its translation, whose opinions correspond one to one."""


class Proposal(NamedTuple):
    text: str
    terms: dict[str, list[str]]
    """For each of the source's terms, its possible translations, best first."""


class Translator(Protocol):
    def propose(self, records: Sequence[Record], attempt: int) -> list[Proposal | None]:
        """Each later `attempt` tries something else. None stands for an answer that can't be used."""


def terms_of(record: Record) -> dict[str, Span | None]:
    """Each distinct term and opinion term, and where it stands."""
    return {
        opinion[element]: position(record["text"], opinion, element)
        for opinion in record.get("labels", ())
        for element in SPAN_KEYS
        if opinion.get(element)
    }


def untranslated(text: str, answer: str | None) -> bool:
    """A few words may be the same in two languages, but a sentence is not."""
    return text.split() == (answer or "").split() and len(text.split()) > 3


def translated(source: Record, proposal: Proposal | None) -> Record:
    """`source` in the proposal's words. Raises `DataError` unless each term is a span of the new text."""
    if proposal is None or not proposal.text.strip():
        raise DataError("the translator's answer was empty, cut off, unreadable or untranslated")
    if untranslated(source["text"], proposal.text):
        raise DataError("the translator gave the text back untranslated")
    record = {key: value for key, value in source.items() if key != "predictions"} | {"text": proposal.text}
    if "labels" in source:
        record["labels"] = [_placed(opinion, source["text"], proposal) for opinion in source["labels"]]
    return record


def _placed(opinion: Opinion, text: str, proposal: Proposal) -> Opinion:
    placed = dict(opinion)
    for element, key in SPAN_KEYS.items():
        if not (term := opinion.get(element)):
            continue
        # A name or a dish often stays as it is.
        candidates = [*proposal.terms.get(term, ()), term]
        if not (found := next(filter(None, (_words(proposal.text, each) for each in candidates)), None)):
            raise DataError(f"no translation of {shown(term)} is in {shown(proposal.text, 200)}")
        # The second "soup" of the source is the second of the translation.
        rank = sum(start < opinion.get(key, (0,))[0] for start, _ in occurrences(text, term))
        start, end = found[min(rank, len(found) - 1)]
        placed |= {element: proposal.text[start:end], key: [start, end]}
    return placed


def _words(text: str, term: str) -> list[Span]:
    """Where `term` stands as whole words, or failing that, with an ending."""
    starts = [span for span in near_occurrences(text, term) if not inside_word(text, span[0])]
    whole = [span for span in starts if not inside_word(text, span[1])]
    if whole or len(term) <= MAX_ENDING:
        return whole
    ending = re.compile(rf"\w{{1,{MAX_ENDING}}}\b")
    return [(start, match.end()) for start, end in starts if (match := ending.match(text, end))]
