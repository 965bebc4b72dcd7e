"""Splitting a review into sentences."""

from bisect import bisect_right

import sentencex

from absacli.core.record import OPINION_LISTS, Record, moved
from absacli.core.spans import Span, position, stripped
from absacli.core.tasks import SPAN_KEYS


def sentences(record: Record) -> list[Span]:
    """The sentences of a record, without the space around them."""
    text, lang = record["text"], record.get("lang")
    code = lang[:2].lower() if isinstance(lang, str) and lang[:2].isascii() and lang[:2].isalpha() else "en"
    # Cutting at the starts, and nowhere else, can't lose any text.
    starts = [0, *(each["start_index"] for each in sentencex.get_sentence_boundaries(code, text)[1:])]
    parts = (stripped(text, *part) for part in zip(starts, [*starts[1:], len(text)], strict=True))
    return [(start, end) for start, end in parts if start < end]


def split_record(record: Record) -> list[Record] | None:
    """A record for each sentence, or None if some opinion lies in no single one.

    Each has the review's id as `review_id`, and its own place in the review's text as `offset`.
    """
    text = record["text"]
    parts = sentences(record) or [(0, len(text))]
    starts = [start for start, _ in parts]
    lists = [key for key in OPINION_LISTS if key in record]
    pieces: list[Record] = [
        record
        | {"id": f"{record['id']}#{number}", "text": text[start:end], **{key: [] for key in lists}}
        | {"review_id": record.get("review_id", record["id"]), "offset": start}
        for number, (start, end) in enumerate(parts, 1)
    ]
    for key in lists:
        for opinion in record[key]:
            places = [place for element in SPAN_KEYS if (place := position(text, opinion, element))]
            at = max(bisect_right(starts, places[0][0]) - 1, 0) if places else 0
            start, end = parts[at]
            if not all(start <= first and last <= end for first, last in places) or (
                not places and parts[1:]
            ):
                return None
            pieces[at][key].append(moved(opinion, pieces[at]["text"], (-start).__add__))
    return pieces
