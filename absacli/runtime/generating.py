"""Predicting with a generator, be it local or behind an endpoint: from records to jobs, and answers back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Protocol

from absacli.core.answers import Answer, Job, answered, distinct, voted, worst_status
from absacli.core.labels import NEUTRAL
from absacli.core.linearizers import Linearizer
from absacli.core.record import UNPARSABLE, Opinion, Record, lang_of, moved, project
from absacli.core.sentences import sentences
from absacli.core.spans import Span, position, stripped
from absacli.runtime.folder import Card
from absacli.runtime.questions import Asker

SENTENCE_LETTERS = 500
REVIEW_LETTERS = 2000
OVERLAP = 100
RECORDS_AT_ONCE = 1000


class Writer(Protocol):
    def write(self, jobs: Sequence[Job]) -> Iterable[Answer]:
        """In order. If it fails, the answers before the failure may still be given."""


@dataclass(frozen=True)
class _Part:
    start: int
    views: list[Job]
    asked: Opinion | None = None


def views_of(card: Card, record: Record, domain: str, given: Opinion | None = None) -> list[Job]:
    """MvP asks once for each order. DLO asks once, and takes any of them."""
    generation, schema = card.generation, card.schema
    forms = tuple(Linearizer(generation.linearizer, order) for order in generation.orders)
    job = Job(
        record["text"], lang_of(record), forms, schema.categories_of(domain), tuple(schema.polarities), given
    )
    return [replace(job, linearizers=(form,)) for form in forms] if card.method == "mvp" else [job]


def generated(records: Iterable[Record], card: Card, asker: Asker, writer: Writer) -> Iterator[Record]:
    for chunk in batched(records, RECORDS_AT_ONCE, strict=False):
        plans = [_parts(record, card, asker) for record in chunk]
        answers = iter(writer.write([job for parts in plans for part in parts for job in part.views]))
        for record, parts in zip(chunk, plans, strict=True):
            views = [[next(answers) for _ in part.views] for part in parts]
            yield _finished(record, parts, views, asker)


def _parts(record: Record, card: Card, asker: Asker) -> list[_Part]:
    text, domain = record["text"], asker.domains.of(record)
    places = _places(record, card.generation.by_sentence)

    def part(place: Span, asked: Opinion | None = None) -> _Part:
        piece = record | {"text": text[slice(*place)]}
        return _Part(place[0], views_of(card, piece, domain, asked), asked)

    if not asker.task.given_terms:
        return list(map(part, places))
    parts = []
    for asked in asker.asked(record):
        # A term that has no place is asked of the review's opening.
        span = position(text, asked)
        holders = (place for place in places if span and place[0] <= span[0] and span[1] <= place[1])
        parts.append(part(next(holders, stripped(text, 0, SENTENCE_LETTERS)), asked))
    return parts


def _places(record: Record, by_sentence: bool) -> list[Span]:
    """A trained model reads sentences, as it was taught to. A prompted one reads as many as fit."""
    text, limit = record["text"], SENTENCE_LETTERS if by_sentence else REVIEW_LETTERS
    places: list[Span] = []
    for start, end in sentences(record):
        if places and not by_sentence and end - places[-1][0] <= limit:
            start = places.pop()[0]
        while end - start > limit:
            places.append(stripped(text, start, _break_before(text, start + limit)))
            start = _break_before(text, start + limit - OVERLAP)
        places.append(stripped(text, start, end))
    return [(start, end) for start, end in places if start < end]


def _break_before(text: str, at: int) -> int:
    spaces = [match.end() for match in re.compile(r"\s").finditer(text, at - OVERLAP // 2, at)]
    return spaces[-1] if spaces else at


def _finished(record: Record, parts: list[_Part], views: list[list[Answer]], asker: Asker) -> Record:
    answers, opinions = list(map(voted, views)), list[Opinion]()
    status = worst_status(answers)
    for part, answer in zip(parts, answers, strict=True):
        if part.asked:
            status = status or (None if answer.opinions else UNPARSABLE)
            said = next(iter(answer.opinions), NEUTRAL)
            opinions.append(part.asked | {key: said[key] for key in asker.task.elements if key in NEUTRAL})
        else:
            opinions += [moved(opinion, record["text"], part.start.__add__) for opinion in answer.opinions]
    if not asker.task.given_terms:
        opinions = distinct(project(opinions, asker.task_for(record)))
    texts = ["\n".join(answer.generated for answer in view) for view in zip(*views, strict=True)] or [""]
    repairs = [repair for answer in answers for repair in answer.repairs]
    record = {key: value for key, value in record.items() if key != "generated_views"}
    return answered(record, Answer(texts[0], opinions, status, repairs)) | (
        {"generated_views": texts} if texts[1:] else {}
    )
