"""The JSONL of SemEval-2026 Task 3, with valence and arousal. What is written is a valid submission."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from absacli.core.errors import DataError, shown
from absacli.core.record import Opinion, Record
from absacli.core.spans import add_spans
from absacli.formats import jsonl
from absacli.formats.source import Source
from absacli.formats.spool import look_ahead
from absacli.formats.tuples import NULL, explicit

NAMES = {"term": "Aspect", "category": "Category", "opinion": "Opinion"}
LISTS = {
    "Quadruplet": ("term", "category", "opinion", "valence", "arousal"),
    "Triplet": ("term", "opinion", "valence", "arousal"),
    "Aspect_VA": ("term", "valence", "arousal"),
    "Aspect": ("term",),
}


def read(source: Source) -> Iterator[tuple[int, Record]]:
    for line, row in jsonl.objects(source):
        record = {{"ID": "id", "Text": "text"}.get(key, key): row[key] for key in row if key not in LISTS}
        try:
            if name := next((name for name in LISTS if name in row), None):
                if not isinstance(row[name], list) or not isinstance(record.get("text"), str):
                    raise DataError(f'the record needs a string "Text" and a list "{name}"')
                record["labels"] = list(map(_opinion, row[name]))
                add_spans(record["text"], record["labels"])
        except DataError as error:
            source.reject(line, error, row)
        else:
            yield line, record


def write(records: Iterable[Record], out: BinaryIO) -> None:
    """The first opinion decides the subtask, which every line must then name."""
    first, records = look_ahead(records, lambda record: record.get("labels"))
    name = _list_name(first["labels"][0]) if first else "Quadruplet"
    jsonl.write((_row(record, name) for record in records), out)


def unheld(record: Record) -> Iterator[str]:
    for opinion in (labels := record.get("labels", ())):
        yield from (
            f"the {key}"
            for key in (*NAMES, "valence")
            if key in opinion and key not in LISTS[_list_name(opinion)]
        )
    if labels:
        yield from ["repeated tuples"] * (len(labels) - len(_once(labels, _list_name(labels[0]))))


def _list_name(opinion: Opinion) -> str:
    return next(name for name, keys in LISTS.items() if all(key in opinion for key in keys))


def _once(opinions: list[Opinion], name: str) -> list[Opinion]:
    """A tuple given twice earns nothing. Given terms may repeat, and each keeps its answer."""
    if "opinion" not in LISTS[name]:
        return opinions
    kept: dict[tuple[str, ...], Opinion] = {}
    for opinion in opinions:
        kept.setdefault(
            tuple((opinion.get(key) or NULL).lower() for key in NAMES if key in LISTS[name]), opinion
        )
    return list(kept.values())


def _row(record: Record, name: str) -> dict[str, Any]:
    row = {"ID": record.get("id"), "Text": record["text"]}
    if "labels" not in record:
        return row
    if missing := [key for key in LISTS[name] if not all(key in opinion for opinion in record["labels"])]:
        raise DataError(
            f"record {shown(row['ID'])} lacks the {missing[0]} that earlier records have",
            "Keep one task's elements with --task.",
        )
    if name == "Aspect":
        return row | {name: [opinion["term"] or NULL for opinion in record["labels"]]}
    tuples = [
        {title: opinion[key] or NULL for key, title in NAMES.items() if key in LISTS[name]}
        | {"VA": f"{opinion['valence']:.2f}#{opinion['arousal']:.2f}"}
        for opinion in _once(record["labels"], name)
    ]
    return row | {name: tuples}


def _opinion(item: Any) -> Opinion:
    if isinstance(item, str):
        return {"term": explicit(item)}
    try:
        valence, arousal = map(float, item["VA"].split("#"))
        opinion = {key: explicit(item[title]) for key, title in NAMES.items() if title in item}
    except KeyError, TypeError, ValueError, AttributeError:
        raise DataError(
            f"{shown(item)} is not a DimABSA tuple", 'Write it as {"Aspect": "tea", "VA": "7.12#6.50"}.'
        ) from None
    return opinion | {"valence": valence, "arousal": arousal}
