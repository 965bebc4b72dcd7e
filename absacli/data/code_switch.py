"""Code-switching: each text, its translation, and each of the two with the other's terms."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from absacli.core.record import Opinion, Record
from absacli.core.spans import Span, position
from absacli.core.tasks import SPAN_KEYS
from absacli.core.translation import Pair


class _Piece(NamedTuple):
    """One term or opinion term: where it is in the frame, and in the text that lends its words."""

    here: Span
    there: Span | None
    opinion: Opinion
    element: str


def code_switch(pairs: Iterable[Pair]) -> Iterator[Record]:
    """Four records a pair. They share `source_id`, and `variant` tells them apart."""
    for source, translation in pairs:
        variants = {
            "source": source,
            "translation": translation,
            "source-with-translated-terms": switched(source, translation),
            "translation-with-source-terms": switched(translation, source),
        }
        for variant, record in variants.items():
            id = source["id"] if record is source else f"{source['id']}#{variant}"
            yield record | {"id": id, "source_id": source["id"], "variant": variant}


def switched(frame: Record, lender: Record) -> Record:
    """`frame` with the words that `lender` has for its terms."""
    old, lent = frame["text"], lender["text"]
    labels = [dict(opinion) for opinion in frame.get("labels", ())]
    pieces = [
        _Piece(here, position(lent, other, element), opinion, element)
        for opinion, other in zip(labels, lender.get("labels", ()), strict=True)
        for element in SPAN_KEYS
        if (here := position(old, opinion, element))
    ]
    text, done = "", 0
    # Terms that overlap move as one stretch, so that each stays a span of it.
    for cluster in _clusters(pieces):
        text += old[done : cluster[0].here[0]]
        done = max(piece.here[1] for piece in cluster)
        theirs = [piece.there for piece in cluster if piece.there]
        swap = len(theirs) == len(cluster) and _unbroken(theirs, lent)
        words, spans = (lent, theirs) if swap else (old, [piece.here for piece in cluster])
        first, last = min(start for start, _ in spans), max(end for _, end in spans)
        for piece, (start, end) in zip(cluster, spans, strict=True):
            piece.opinion[piece.element] = words[start:end]
            piece.opinion[SPAN_KEYS[piece.element]] = [len(text) + start - first, len(text) + end - first]
        text += words[first:last]
    record = {key: value for key, value in frame.items() if key != "predictions"} | {
        "text": text + old[done:]
    }
    return record | {"labels": labels} if "labels" in frame else record


def _clusters(pieces: list[_Piece]) -> list[list[_Piece]]:
    clusters: list[list[_Piece]] = []
    end = 0
    for piece in sorted(pieces, key=lambda piece: piece.here):
        if not clusters or piece.here[0] >= end:
            clusters.append([])
        clusters[-1].append(piece)
        end = max(end, piece.here[1])
    return clusters


def _unbroken(spans: list[Span], text: str) -> bool:
    """Whether no other word stands between the spans."""
    reach = min(spans)[0]
    for start, end in sorted(spans):
        if text[reach:start].strip():
            return False
        reach = max(reach, end)
    return True
