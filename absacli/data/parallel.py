"""Pairing records with translations that already exist."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from absacli.core.errors import DataError, Rejects, shown, unknown
from absacli.core.labels import category_key
from absacli.core.record import Opinion, Record
from absacli.core.spans import position
from absacli.core.tasks import SPAN_KEYS
from absacli.core.translation import Pair

log = logging.getLogger(__name__)

PAIRINGS = ("id", "row")
MAX_MISMATCHED = 0.2
"""A few pairs with different labels are slips. More than this share means that the files are out of step."""


def paired(
    sources: Sequence[Record], others: Sequence[Record], by: str | None, set_aside: Rejects, allow_gaps: bool
) -> Iterator[Pair]:
    """By id, or by row if no id is shared. All is checked before the first pair is given."""
    if by not in (None, *PAIRINGS):
        raise unknown("pairing", str(by), PAIRINGS)
    shared = {str(record["id"]) for record in sources} & {str(record["id"]) for record in others}
    by = by or ("id" if shared else "row")
    partners = _by_id(sources, others, allow_gaps) if by == "id" else _by_row(sources, others)
    mismatched = [
        s for s, other in zip(sources, partners, strict=True) if other and _shape(s) != _shape(other)
    ]
    if len(mismatched) > MAX_MISMATCHED * len(sources):
        raise DataError(
            f"the translations don't line up by {by}: {len(mismatched):,} of {len(sources):,} have other"
            f" labels than their source, the first for record {shown(mismatched[0]['id'])}",
            "Give translations with their terms, or choose --pair-by id or row.",
        )
    for source, other in zip(sources, partners, strict=True):
        try:
            yield source, _translation(source, other)
        except DataError as error:
            error.where = f"record {shown(source['id'])}"
            set_aside(error, source)


def _by_id(sources: Sequence[Record], others: Sequence[Record], allow_gaps: bool) -> list[Record | None]:
    index = {str(record["id"]): record for record in others}
    for side, records in (("records", sources), ("translations", others)):
        for id, times in Counter(str(record["id"]) for record in records).most_common(1):
            if times > 1:
                raise DataError(
                    f"{times} {side} have the id {shown(id)}", "Make ids unique, or use --pair-by row."
                )
    if (missing := [record["id"] for record in sources if str(record["id"]) not in index]) and not allow_gaps:
        raise DataError(
            f"the translations don't line up: {len(missing):,} ids have none, the first {shown(missing[0])}",
            "Use --pair-by row if the rows correspond, or --rejects to set those records aside.",
        )
    if unused := len(others) - len(sources) + len(missing):
        log.warning("%s translations have no record", f"{unused:,}")
    return [index.get(str(record["id"])) for record in sources]


def _by_row(sources: Sequence[Record], others: Sequence[Record]) -> list[Record | None]:
    if len(sources) != len(others):
        raise DataError(
            f"the translations don't line up: there are {len(others):,} for {len(sources):,} records",
            "Give one translation a record, in the same order or with the same ids.",
        )
    return list(others)


def _kind(opinion: Opinion) -> tuple[str, str]:
    """What translation does not change."""
    return category_key(opinion.get("category") or ""), opinion.get("polarity", "")


def _shape(record: Record) -> Counter[tuple[str, str]]:
    return Counter(map(_kind, record.get("labels", ())))


def _translation(source: Record, other: Record | None) -> Record:
    """The source's fields and labels, with the other's text and terms."""
    if other is None:
        raise DataError("it has no translation")
    if _shape(source) != _shape(other):
        raise DataError("its translation has other categories or polarities")
    text, waiting = other["text"], list(other.get("labels", ()))
    record = {key: value for key, value in source.items() if key not in ("predictions", "lang")} | {
        "text": text
    }
    if "lang" in other:
        record["lang"] = other["lang"]
    if "labels" in source:
        record["labels"] = [dict(opinion) for opinion in source["labels"]]
    for opinion in record.get("labels", ()):
        alike = [each for each in waiting if _kind(each) == _kind(opinion)]
        partner = min(alike, key=lambda each: bool(each.get("term")) != bool(opinion.get("term")))
        waiting.remove(partner)
        for element, key in SPAN_KEYS.items():
            if opinion.get(element) or partner.get(element):
                if not (span := position(text, partner, element)):
                    term = partner.get(element) or opinion[element]
                    raise DataError(f"the {element} {shown(term)} is not in the translation")
                opinion |= {element: text[span[0] : span[1]], key: list(span)}
    return record
