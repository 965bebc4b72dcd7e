"""The record that every command reads and writes: a plain dict, checked once on its way in."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from absacli.core.errors import DataError, shown
from absacli.core.labels import POLARITIES, polarity_name
from absacli.core.spans import from_offsets
from absacli.core.tasks import ELEMENTS, SPAN_KEYS, Task

type Record = dict[str, Any]
type Opinion = dict[str, Any]
type Check = Callable[[Record], None]
"""Raises `DataError` for a record that a command can't use."""

OPINION_LISTS = ("labels", "predictions")
TRUNCATED, UNPARSABLE = FAILURES = ("truncated", "unparsable")
"""The `status` of a record whose generated answer was cut off, or can't be read."""
MAX_TEXT = 1_000_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def checked(record: Record, row: int) -> Record:
    """`record` with its id, and its opinions in standard spelling. Raises `DataError` if it is invalid."""
    text = record.get("text")
    if type(text) is not str:
        if "text" not in record:
            raise DataError(
                f'the record has no "text" field, only {shown(list(record), 120)}',
                "Name the field that holds the text with --text-column.",
            )
        if text is not None and not isinstance(text, str):
            raise DataError(f'"text" is {shown(text)}, not a string', "Put it in double quotes.")
        text = record["text"] = str(text or "")
    if len(text) > MAX_TEXT:
        raise DataError(
            f"the text has {len(text):,} characters, and the limit is {MAX_TEXT:,}",
            "Split it into several records.",
        )
    for key in OPINION_LISTS:
        opinions = record.get(key)
        if type(opinions) is list:
            for opinion in opinions:
                _check_opinion(opinion, text, key)
        elif opinions is None:
            record.pop(key, None)
        else:
            raise DataError(f'"{key}" is {shown(opinions)}, not a list', "Use [] for no opinion.")
    if record.get("id") is None:
        record.pop("id", None)
        return {"id": row, **record}
    return record


def as_records(items: Iterable[str | Mapping[str, Any]], check: Check | None = None) -> Iterator[Record]:
    """Checked copies of texts or records that come from Python code."""
    for row, item in enumerate([items] if isinstance(items, str | Mapping) else items, 1):
        try:
            if not isinstance(item, str | Mapping):
                raise DataError(f"{shown(item)} is neither a text nor a record")
            record: Record = {"text": item} if isinstance(item, str) else dict(item)
            for key in OPINION_LISTS:
                if isinstance(record.get(key), list):
                    record[key] = [dict(each) if isinstance(each, dict) else each for each in record[key]]
            record = checked(record, row)
            if _SURROGATE.search(record["text"]):
                raise DataError("the text has bytes that are not valid UTF-8", "Decode it first.")
            if check:
                check(record)
        except DataError as error:
            error.where = f"record {row}"
            raise
        yield record


def opinions_of(record: Record) -> list[Opinion] | None:
    """Where there is room for one list of opinions: the predictions, else the labels."""
    opinions: list[Opinion] | None = record.get("predictions", record.get("labels"))
    return opinions


def lang_of(record: Record) -> str | None:
    lang = record.get("lang")
    return lang.strip() or None if isinstance(lang, str) else None


def with_predictions(record: Record, predictions: list[Opinion], status: str | None = None) -> Record:
    """A copy without an earlier run's marks. A `status` of the user's own is never overwritten."""
    record = record | {"predictions": predictions}
    if record.get("status") in FAILURES:
        del record["status"]
        if "own_status" in record:
            record["status"] = record.pop("own_status")
    if status:
        record |= {"own_status": record["status"]} if "status" in record else {}
        record["status"] = status
    return record


def project(opinions: Iterable[Opinion], task: Task) -> list[Opinion]:
    """The opinions that have all of the task's elements, without the other elements."""
    dropped = {element for element in ELEMENTS if element not in task.elements}
    dropped |= {key for element, key in SPAN_KEYS.items() if element in dropped}
    return [
        {key: value for key, value in opinion.items() if key not in dropped}
        for opinion in opinions
        if task.held_by(opinion)
    ]


def moved(opinion: Opinion, text: str, move: Callable[[int], int]) -> Opinion:
    """An opinion in a changed `text`, to which `move` carries each position."""
    opinion = dict(opinion)
    for element, key in SPAN_KEYS.items():
        if key in opinion:
            start, end = opinion[key] = list(map(move, opinion[key]))
            opinion[element] = text[start:end]
    return opinion


def _check_opinion(opinion: object, text: str, key: str) -> None:
    if type(opinion) is not dict:
        raise DataError(
            f'"{key}" holds {shown(opinion)}, which is not an opinion',
            'Write each as an object, such as {"term": "pizza", "polarity": "positive"}.',
        )
    polarity = opinion.get("polarity", "positive")
    if polarity is None:  # a polarity can't be implicit, so null can only mean not annotated
        del opinion["polarity"]
    elif polarity not in POLARITIES:
        opinion["polarity"] = polarity_name(polarity)
    category = opinion.get("category")
    if type(category) is not str and category is not None:
        raise DataError(f"the category {shown(category)} is not a string", "Put it in double quotes.")
    _check_piece(opinion, text, "term", "span")
    if "opinion" in opinion or "opinion_span" in opinion:
        _check_piece(opinion, text, "opinion", "opinion_span")
    if "valence" in opinion or "arousal" in opinion:
        for element in ("valence", "arousal"):
            if (value := opinion.get(element)) is None:
                opinion.pop(element, None)
            elif type(value) not in (int, float) or not 1 <= value <= 9:
                raise DataError(f"the {element} {shown(value)} is not a number from 1 to 9")


def _check_piece(opinion: Opinion, text: str, element: str, span_key: str) -> None:
    """Hold a term or an opinion term to `text[start:end] == term`."""
    piece, span = opinion.get(element), opinion.get(span_key)
    if type(piece) is not str and piece is not None:
        raise DataError(
            f"the {element} {shown(piece)} is not a string", "Quote it, or use null for implicit."
        )
    if span is None:
        opinion.pop(span_key, None)
        return
    if type(span) not in (list, tuple) or len(span) != 2 or not type(span[0]) is type(span[1]) is int:
        span = opinion[span_key] = _whole_numbers(span, span_key)
    start, end = span
    if 0 <= start < end <= len(text) and opinion.setdefault(element, text[start:end]) == text[start:end]:
        return
    if (meant := from_offsets(text, piece or "", start, end)) is None:
        raise DataError(
            f"the {span_key} {span} holds {shown(text[start:end])}, not the {element} {shown(piece)}",
            "Correct it (it counts characters from 0, end exclusive), or leave it out.",
        )
    opinion[span_key] = list(meant)


def _whole_numbers(span: object, span_key: str) -> list[int]:
    """A data frame turns 6 into 6.0."""
    match span:
        case [int() | float() as start, int() | float() as end] if start % 1 == end % 1 == 0:
            return [int(start), int(end)]
    raise DataError(f"the {span_key} {shown(span)} is not [start, end]", "Give two whole numbers.")
