"""Variations on each epoch's training records, against the shortcuts that review data invites."""

import random
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence

from absacli.core.labels import domain_of, polarity_of
from absacli.core.record import Record, moved
from absacli.core.spans import UNSPACED
from absacli.core.tasks import SPAN_KEYS

JOIN_SHARE = 0.6
MAX_JOINED = 80
SWAP_SHARE = 0.25
_BUT = {
    **{"ar": " لكن ", "cs": ", ale ", "da": ", men ", "de": ", aber ", "en": " but ", "es": ", pero "},
    **{"fr": ", mais ", "hi": " लेकिन ", "hr": ", ali ", "id": ", tetapi ", "it": ", ma ", "ja": "が、"},
    **{"ko": " 하지만 ", "nl": ", maar ", "pl": ", ale ", "pt": ", mas ", "ru": ", но ", "sk": ", ale "},
    **{"sv": ", men ", "sw": " lakini ", "th": " แต่", "tr": " ama ", "vi": " nhưng ", "zh": "，但"},
}
_COMMA = {"ar": "، ", "ja": "、", "th": " ", "zh": "，"}
_NEEDLESS_SPACE = re.compile(rf"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")


def vary(records: Sequence[Record], rng: random.Random) -> list[Record]:
    domains = sorted(set(map(domain_of, records)))
    varied, records = [], with_swapped_terms(records, rng)
    for record in (*records, *contrasts(records, rng)):
        if rng.random() < 0.7:
            record = closed_up(record)
        if not record["labels"] and rng.random() < 0.4:
            # Some sets hold only sentences with opinions. A sentence without any has none in any domain.
            record = record | {"domain": rng.choice(domains)}
        varied.append(record)
    return varied


def with_swapped_terms(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """Some terms give way to another of their category, in any language, so that context must tell them."""
    pools: dict[tuple[str, object], list[str]] = defaultdict(list)
    for record in records:
        for opinion in record["labels"]:
            if "span" in opinion:
                pools[domain_of(record), opinion.get("category")].append(opinion["term"])
    swapped = []
    for record in records:
        labels = record["labels"]
        terms = {tuple(opinion["span"]): opinion.get("category") for opinion in labels if "span" in opinion}
        words = [opinion["opinion_span"] for opinion in labels if "opinion_span" in opinion]
        for start, end in sorted(terms, reverse=True):
            touched = sum(first < end and start < last for first, last in (*terms, *words))
            if rng.random() < SWAP_SHARE and touched == 1:
                term = rng.choice(pools[domain_of(record), terms[start, end]])
                record = _replaced(record, start, end, term)
        swapped.append(record)
    return swapped


def contrasts(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """Short sentences of opposite polarity, joined. Few real ones mix the two, so a model learns not to."""
    pools: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        polarities = {polarity_of(opinion) for opinion in record["labels"]}
        if len(polarities) == 1 and len(record["text"]) <= MAX_JOINED:
            pools[str(record.get("lang", "")), domain_of(record), polarities.pop()].append(record)
    made = []
    for (lang, domain, polarity), negatives in pools.items():
        if polarity == "negative" and (positives := pools.get((lang, domain, "positive"))):
            for negative in negatives:
                if rng.random() < JOIN_SHARE:
                    first, second = rng.sample([negative, rng.choice(positives)], 2)
                    comma = _COMMA.get(lang, ", ")
                    made.append(joined(first, _BUT.get(lang, comma) if rng.random() < 0.6 else comma, second))
    return made


def joined(first: Record, link: str, second: Record) -> Record:
    ends = [opinion[key][1] for opinion in first["labels"] for key in SPAN_KEYS.values() if key in opinion]
    left = first["text"][: max([len(first["text"].rstrip(" .!。！।")), *ends])] + link
    right = second["text"]
    if len(lowered := right[:1].lower()) == 1 and right[1:2].islower():
        right = lowered + right[1:]
    both = _moved(second, left + right, lambda at: at + len(left))
    return both | {"labels": first["labels"] + both["labels"]}


def closed_up(record: Record) -> Record:
    """Without spaces inside Chinese, Japanese or Thai. Translated sets have them just around the terms."""
    gaps = [match.start() for match in _NEEDLESS_SPACE.finditer(record["text"])]
    if not gaps:
        return record
    return _moved(record, _NEEDLESS_SPACE.sub("", record["text"]), lambda at: at - bisect_left(gaps, at))


def _replaced(record: Record, start: int, end: int, piece: str) -> Record:
    text, longer = record["text"], len(piece) - (end - start)
    return _moved(record, text[:start] + piece + text[end:], lambda at: at + longer * (at >= end))


def _moved(record: Record, text: str, move: Callable[[int], int]) -> Record:
    return record | {"text": text, "labels": [moved(opinion, text, move) for opinion in record["labels"]]}
