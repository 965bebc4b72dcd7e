"""From labelled records to what an encoder's network should say of each window."""

from collections import defaultdict
from dataclasses import dataclass, field

from absacli.core.labels import POLARITIES, Schema, domain_of
from absacli.core.record import Opinion, Record
from absacli.core.sentences import sentences
from absacli.core.spans import Span, loose_occurrences, position, stripped
from absacli.core.tasks import DIMENSIONS, SPAN_KEYS, Task
from absacli.runtime.engine import IMPLICIT, MENTIONED
from absacli.runtime.windows import Window, Windower

type Sentiment = int | tuple[float, ...]
"""A polarity's index, or a valence and an arousal."""
type Answer = tuple[int, Sentiment | None]
"""A slot (0, or 1 + a category's index) and its sentiment, if that is annotated."""
type Sides = tuple[Span | None, Span | None]
"""A term's place and its opinion term's. None is implicit."""


@dataclass(slots=True)
class Example:
    """One window. Where a `knows_` flag is off, what is not listed may still be true, and costs no loss."""

    ids: list[int]
    domain: int
    knows_terms: bool = False
    knows_categories: bool = False
    knows_implicit: bool = False
    knows_opinions: bool = False
    terms: dict[Span, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    """By first and last token."""
    opinions: list[Span] = field(default_factory=list)
    pairs: dict[Sides, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    doubtful: dict[str, list[Span]] = field(default_factory=dict)
    """By element, all places where a gold piece stands. A file without offsets can't say which was meant."""
    topics: list[tuple[int, Answer]] = field(default_factory=list)
    """With their kind."""


def examples_of(record: Record, task: Task, schema: Schema, windower: Windower) -> list[Example]:
    text, kept = record["text"], {*task.elements, "span", *(["opinion_span"] if task.paired else [])}
    labels = [{key: value for key, value in opinion.items() if key in kept} for opinion in record["labels"]]
    places = [(position(text, opinion), position(text, opinion, "opinion")) for opinion in labels]
    parts = sentences(record)
    # Prediction reads a sentence at a time. So does training, if it can tell which one holds each opinion.
    if not all(any(_holds(part, sides) for part in parts) for sides in places):
        parts = [stripped(text, 0, len(text))]
    terms_annotated = task.finds_terms and (not labels or any("term" in opinion for opinion in labels))
    # A term that is missing from its text, as after a translation, is still somewhere in it.
    terms_found = all(term or not o.get("term") for o, (term, _) in zip(labels, places, strict=True))
    knows_opinions = task.paired and all(
        "opinion" in o and (place or not o["opinion"]) for o, (_, place) in zip(labels, places, strict=True)
    )
    knows_categories = "category" in task.elements and (not labels or any(o.get("category") for o in labels))
    repeats = {
        element: {span for o in labels if o.get(element) for span in loose_occurrences(text, o[element])}
        for element in SPAN_KEYS
    }

    examples = []
    for window in windower.windows(text, parts):
        domain, knows_terms = schema.domain_index[domain_of(record)], terms_annotated and terms_found
        example = Example(window.ids, domain, knows_terms, knows_categories, terms_annotated, knows_opinions)
        for opinion, sides in zip(labels, places, strict=True):
            _add(example, _answers(opinion, schema), opinion, sides, window)
        for element, spans in repeats.items():
            example.doubtful[element] = [tokens for span in spans if (tokens := _tokens(window, span))]
        examples.append(example)
    return examples


def examples_by_term(record: Record, task: Task, schema: Schema, windower: Windower) -> list[Example]:
    """For a network that is asked about one term at a time."""
    text, labels = record["text"], list(filter(task.held_by, record["labels"]))
    windows = windower.with_terms(text, [(each["term"], position(text, each)) for each in labels])
    return [
        Example(window.ids, 0, topics=[(MENTIONED, (0, _dimensions(labels[window.asks])))])
        for window in windows
    ]


def _holds(part: Span, sides: Sides) -> bool:
    return any(sides) and all(part[0] <= start and end <= part[1] for start, end in filter(None, sides))


def _dimensions(opinion: Opinion) -> tuple[float, ...] | None:
    return tuple(float(opinion[name]) for name in DIMENSIONS) if opinion.keys() >= set(DIMENSIONS) else None


def _answers(opinion: Opinion, schema: Schema) -> list[Answer]:
    sentiment = POLARITIES.index(opinion["polarity"]) if "polarity" in opinion else _dimensions(opinion)
    category = schema.index_of(opinion)
    return [(0, sentiment)] if category is None else [(0, sentiment), (1 + category, sentiment)]


def _add(example: Example, answers: list[Answer], opinion: Opinion, sides: Sides, window: Window) -> None:
    term, words = (place and _tokens(window, place) for place in sides)
    if words:
        example.opinions.append(words)
    if (sides[0] and not term) or (sides[1] and not sides[0] and not words):  # it is another window's
        return
    implicit = {element for element in SPAN_KEYS if opinion.get(element, "") is None}
    if term:
        example.terms[term] += answers
    elif "term" in implicit:
        example.topics += [(IMPLICIT, answer) for answer in answers]
    example.topics += [(MENTIONED, answer) for answer in answers]
    if (term or "term" in implicit) and (words or "opinion" in implicit):
        example.pairs[term, words] += answers


def _tokens(window: Window, span: Span) -> Span | None:
    """In training a window learns of every term in it, not only of those that it owns."""
    return window._replace(own=range(len(window.ids))).tokens_of(span)
