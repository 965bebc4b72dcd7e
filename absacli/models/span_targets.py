"""From labelled records to what the span network should say of each window."""

from collections import defaultdict
from dataclasses import dataclass, field

from absacli.core.labels import POLARITIES, Schema, domain_of
from absacli.core.record import Opinion, Record
from absacli.core.sentences import sentences
from absacli.core.spans import Span, loose_occurrences, position, stripped
from absacli.core.tasks import Task
from absacli.runtime.engine import IMPLICIT, MENTIONED
from absacli.runtime.windows import Window, Windower

Answer = tuple[int, int | None]
"""A slot (0, or 1 + a category's index) and its polarity, if that is annotated."""


@dataclass(slots=True)
class Example:
    """One window. Where a `knows_` flag is off, what is not listed may still be true, and costs no loss."""

    ids: list[int]
    domain: int
    knows_terms: bool
    knows_categories: bool
    terms: dict[Span, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    """By first and last token."""
    doubtful: list[Span] = field(default_factory=list)
    """Other places where a gold term stands. A file without offsets can't say which one was meant."""
    topics: list[tuple[int, Answer]] = field(default_factory=list)
    """With their kind."""
    knows_implicit: bool = True


def examples_of(record: Record, task: Task, schema: Schema, windower: Windower) -> list[Example]:
    text = record["text"]
    labels = [
        {key: value for key, value in opinion.items() if key in task.elements or key == "span"}
        for opinion in record["labels"]
    ]
    places = [position(text, opinion) for opinion in labels]
    parts = sentences(record)
    # Prediction reads a sentence at a time. So does training, if it can tell which one holds each opinion.
    if not all(place and any(a <= place[0] and place[1] <= b for a, b in parts) for place in places):
        parts = [stripped(text, 0, len(text))]
    with_term = [opinion for opinion in labels if "term" in opinion]
    terms_annotated = "term" in task.elements and not task.given_terms and bool(with_term or not labels)
    # A term that is missing from its text, as after a translation, is still somewhere in it.
    all_found = all(place or not opinion.get("term") for opinion, place in zip(labels, places, strict=True))
    knows_categories = "category" in task.elements and (not labels or any(o.get("category") for o in labels))
    repeats = {span for o in with_term if o["term"] for span in loose_occurrences(text, o["term"])}

    examples = []
    for window in windower.windows(text, parts):
        example = Example(
            window.ids,
            schema.domain_index[domain_of(record)],
            terms_annotated and all_found,
            knows_categories,
            knows_implicit=terms_annotated,
        )
        for opinion, place in zip(labels, places, strict=True):
            _add(example, _answers(opinion, schema), opinion, place, window)
        example.doubtful = [tokens for span in repeats if (tokens := _tokens(window, span))]
        examples.append(example)
    return examples


def _answers(opinion: Opinion, schema: Schema) -> list[Answer]:
    polarity = POLARITIES.index(opinion["polarity"]) if "polarity" in opinion else None
    category = schema.index_of(opinion)
    return [(0, polarity)] if category is None else [(0, polarity), (1 + category, polarity)]


def _add(
    example: Example, answers: list[Answer], opinion: Opinion, place: Span | None, window: Window
) -> None:
    if place:
        if not (tokens := _tokens(window, place)):
            return
        example.terms[tokens] += answers
    elif "term" in opinion and opinion["term"] is None:
        example.topics += [(IMPLICIT, answer) for answer in answers]
    example.topics += [(MENTIONED, answer) for answer in answers]


def _tokens(window: Window, span: Span) -> Span | None:
    """In training a window learns of every term in it, not only of those that it owns."""
    return window._replace(own=range(len(window.ids))).tokens_of(span)
