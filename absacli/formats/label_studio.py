"""Label Studio's JSON: tasks to import, and its export.

A term is a region whose label is its polarity, with its category as a choice on the region. An opinion
term is a region labelled `opinion`, related to its term. An opinion without a term is a choice on the
whole text, written `category | polarity`.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import msgspec

from absacli.core.errors import DataError, shown
from absacli.core.fields import find, name_key
from absacli.core.labels import is_polarity
from absacli.core.record import OPINION_LISTS, Opinion, Record
from absacli.core.spans import from_offsets
from absacli.formats import columns, jsonl
from absacli.formats.source import Source

log = logging.getLogger(__name__)

_TERM_LABELS = ("term", "aspect", "aspectterm", "target")
_OPINION_LABELS = ("opinion", "opinionterm")


@dataclass
class _Value:
    start: int | None = None
    end: int | None = None
    text: str | list[str] | None = None
    labels: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)


@dataclass
class _Result:
    id: str | int | None = None
    from_name: str = ""
    to_name: str = ""
    value: _Value = field(default_factory=_Value)
    from_id: str | int | None = None
    to_id: str | int | None = None
    score: float | None = None


@dataclass
class _Annotation:
    result: list[_Result] = field(default_factory=list)
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


@dataclass
class _Task:
    data: dict[str, Any]
    id: Any = None
    annotations: list[_Annotation] = field(default_factory=list)
    predictions: list[_Annotation | int] = field(default_factory=list)  # an export may give only their ids


def read(source: Source) -> Iterator[tuple[int, Record]]:
    several = 0
    for line, row in jsonl.objects(source):
        try:
            try:
                task = msgspec.convert(row, _Task)
            except msgspec.ValidationError as error:
                raise DataError(
                    f"not a Label Studio task ({error})", "Export as JSON, not JSON-MIN."
                ) from None
            record = _record(task, source)
        except DataError as error:
            source.reject(line, error, row)
        else:
            several += sum(not annotation.was_cancelled for annotation in task.annotations) > 1
            yield line, record
    if several:
        log.warning(
            "%s: %d tasks have several annotations; kept the ground truth or the latest", source.name, several
        )


def write(records: Iterable[Record], out: BinaryIO) -> None:
    out.write(b"[")
    for number, record in enumerate(records):
        task: dict[str, Any] = {"data": {k: value for k, value in record.items() if k not in OPINION_LISTS}}
        for key, name in (("labels", "annotations"), ("predictions", "predictions")):
            if key in record:
                task[name] = [{"result": list(_results(record[key]))}]
        out.write((b",\n" if number else b"\n") + jsonl.encode(task))
    out.write(b"\n]\n")


def unheld(record: Record) -> Iterator[str]:
    for opinion in (each for key in OPINION_LISTS for each in record.get(key, ())):
        if "span" not in opinion and "opinion_span" in opinion:
            yield "opinion terms of implicit terms"
        elif "opinion" in opinion and not opinion["opinion"]:
            yield "that an opinion term is implicit"


def choice_of(opinion: Opinion) -> tuple[str, str]:
    """For an opinion without a region: the name of its list of choices, and its choice."""
    choice = " | ".join(opinion[key] for key in ("category", "polarity") if opinion.get(key))
    return "implicit" if "term" in opinion else "sentence", choice


def _results(opinions: list[Opinion]) -> Iterator[dict[str, Any]]:
    def result(id: str, name: str, kind: str, tags: list[str], **place: object) -> dict[str, Any]:
        return {"id": id, "from_name": name, "to_name": "text", "type": kind, "value": {**place, kind: tags}}

    def place(opinion: Opinion, element: str, key: str) -> dict[str, object]:
        return {"start": opinion[key][0], "end": opinion[key][1], "text": opinion[element]}

    termless: dict[str, list[str]] = {}
    for number, opinion in enumerate(opinions):
        if "span" not in opinion:
            name, choice = choice_of(opinion)
            termless.setdefault(name, []).append(choice)
            continue
        id, where = f"t{number}", place(opinion, "term", "span")
        score = {"score": opinion["confidence"]} if "confidence" in opinion else {}
        yield result(id, "label", "labels", [opinion.get("polarity", "term")], **where) | score
        if opinion.get("category"):
            yield result(id, "category", "choices", [opinion["category"]], **where)
        if "opinion_span" in opinion:
            yield result(
                f"o{number}", "label", "labels", ["opinion"], **place(opinion, "opinion", "opinion_span")
            )
            yield {"type": "relation", "from_id": id, "to_id": f"o{number}", "direction": "right"}
    yield from (result(name, name, "choices", choices) for name, choices in termless.items())


def _record(task: _Task, source: Source) -> Record:
    options, data = source.options, task.data
    strings = [key for key, value in data.items() if isinstance(value, str) and key != "id"]
    shown_in = [result.to_name for annotation in task.annotations for result in annotation.result]
    key = options.text_column or find(strings, [*shown_in, *columns.TEXT_NAMES])
    renames = columns.record_names(
        list(data), key or (strings[0] if len(strings) == 1 else None), options.id_column
    )
    record = {"id": task.id} | {renames.get(name, name): value for name, value in data.items()}
    if not isinstance(text := record.get("text"), str):
        raise DataError(
            "it is not plain which key holds the text", f"Give --text-column one of {shown(strings, 300)}."
        )
    if done := [annotation for annotation in task.annotations if not annotation.was_cancelled]:
        chosen = max(
            reversed(done), key=lambda annotation: (annotation.ground_truth, annotation.updated_at or "")
        )
        # A score that was copied from a prediction says nothing of a person's label.
        record["labels"] = _opinions(chosen.result, text, with_scores=False)
    if predicted := [each for each in task.predictions if isinstance(each, _Annotation)]:
        record["predictions"] = _opinions(predicted[-1].result, text, with_scores=True)
    return record


def _opinions(results: list[_Result], text: str, with_scores: bool) -> list[Opinion]:
    regions: dict[object, tuple[Opinion, list[str]]] = {}
    termless: list[Opinion] = []
    for number, result in enumerate(results):
        value = result.value
        if value.start is not None and value.end is not None:
            score = {"confidence": result.score} if with_scores and result.score is not None else {}
            region = regions.setdefault(
                number if result.id is None else result.id, (_piece(value, text) | score, [])
            )
            region[1].extend(value.labels + value.choices)
        elif result.from_name in ("implicit", "sentence"):
            term = {"term": None} if result.from_name == "implicit" else {}
            for choice in value.choices:
                category, _, polarity = choice.rpartition(" | ")
                termless += _tagged(term, [category, polarity] if is_polarity(polarity) else [choice])
    words = {id for id, (_, tags) in regions.items() if find(tags, _OPINION_LABELS)}
    links: dict[object, list[object]] = {}
    for result in results:
        if result.from_id in regions and result.to_id in regions:
            term_id, words_id = sorted((result.from_id, result.to_id), key=words.__contains__)
            links.setdefault(term_id, []).append(words_id)
    linked = {id for ids in links.values() for id in ids}
    opinions = []
    for id, (piece, tags) in regions.items():
        for other, more in map(regions.__getitem__, links.get(id, ())):
            opinions += _tagged(
                piece | {"opinion": other["term"], "opinion_span": other["span"]}, tags + more
            )
        if id not in links and id not in linked:
            alone = {"term": None, "opinion": piece["term"], "opinion_span": piece["span"]}
            opinions += _tagged(alone if id in words else piece, tags)
    return opinions + termless


def _piece(value: _Value, text: str) -> Opinion:
    start, end = value.start or 0, value.end or 0
    written = value.text if isinstance(value.text, str) else text[start:end]
    for term in (written, written.replace("\\n", "\n")):  # its editor escapes line breaks in a region's text
        if span := from_offsets(text, term, start, end):
            return {"term": term, "span": list(span)}
    raise DataError(
        f"the region {start}-{end} holds {shown(text[start:end])}, not {shown(written)}",
        "Was the text edited?",
    )


def _tagged(opinion: Opinion, tags: list[str]) -> list[Opinion]:
    """One opinion for each category among the tags. A tag is a role, a polarity, or else a category."""
    tags = [tag for tag in dict.fromkeys(tags) if tag and name_key(tag) not in _TERM_LABELS + _OPINION_LABELS]
    polarities = [{"polarity": tag} for tag in tags if is_polarity(tag)] or [{}]
    categories = [{"category": tag} for tag in tags if not is_polarity(tag)] or [{}]
    return [opinion | category | polarity for category in categories for polarity in polarities]
