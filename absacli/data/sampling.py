"""Few-shot samples, and stratified splits."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from absacli.core.errors import DataError, UsageError, shown
from absacli.core.record import Record
from absacli.data.mix import mix_labels
from absacli.data.overlap import text_key

SAMPLINGS = ("first", "random", "cover")


def strata(record: Record) -> set[str]:
    """A record's categories, its polarities, and their pairs."""
    categories = mix_labels(record)
    polarities = [opinion.get("polarity", "") for opinion in record.get("labels", ())]
    return {*categories, *polarities, *map("/".join, zip(categories, polarities, strict=False))}


def sample(records: Sequence[Record], size: int, how: str, rng: random.Random) -> list[int]:
    """The places of `size` records, drawn at `random` or so as to `cover` the labels."""
    order = rng.sample(range(len(records)), len(records))
    if how == "random":
        return sorted(order[:size])
    waiting: dict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = defaultdict(list)
    for place in order:
        waiting[tuple(sorted(set(mix_labels(records[place])))), tuple(sorted(strata(records[place])))].append(
            place
        )
    seen: Counter[str] = Counter()
    chosen: list[int] = []
    while waiting and len(chosen) < size:
        # A new category comes before all else; then what has been seen least.
        kind = max(
            waiting,
            key=lambda kind: (
                sum(not seen[category] for category in kind[0] if category),
                sum(1 / (1 + seen[label]) ** 2 for label in kind[1]),
            ),
        )
        chosen.append(waiting[kind].pop())
        seen.update(kind[1])
        if not waiting[kind]:
            del waiting[kind]
    return sorted(chosen)


def parse_shares(written: str) -> dict[str, float]:
    """`80,10,10`, `0.8/0.2` or `fit=3,hold=1` as shares that sum to 1."""
    matches = [
        re.fullmatch(r"\s*(?:([\w-]+)=)?(\d*\.?\d+)%?\s*", part) for part in re.split("[,/:]", written)
    ]
    usual = ["train", "dev", "test", *[""] * len(matches)]
    weights = {m[1] or name: float(m[2]) for m, name in zip(matches, usual, strict=False) if m}
    if len(weights) != len(matches) or len(weights) < 2 or "" in weights or not all(weights.values()):
        raise UsageError(
            f"can't --split {shown(written)}", "Give shares such as 80,10,10 or train=80,test=20."
        )
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def split(
    records: Sequence[Record], groups: Sequence[str], shares: Mapping[str, float], rng: random.Random
) -> list[str]:
    """Each record's part. Reviews stay whole, and each part gets its share of every label and group."""
    reviews = _reviews(records)
    if len(reviews) < len(shares):
        raise DataError(f"{len(reviews)} reviews can't be split {len(shares)} ways", "Give more records.")
    labels = [
        Counter(label for place in review for label in (*strata(records[place]), f"group/{groups[place]}"))
        for review in reviews
    ]
    totals: Counter[str] = Counter()
    for counts in labels:
        totals.update(counts)
    # Sizes are what users count first, so they weigh more than any one label.
    weights = {label: (30 if label.startswith("group/") else 1) / total for label, total in totals.items()}
    held = {part: Counter[str]() for part in shares}
    parts = [""] * len(records)
    order = rng.sample(range(len(reviews)), len(reviews))
    # Rare labels and long reviews go first, while there is still room to even them out.
    order.sort(key=lambda at: min(totals[label] / count for label, count in labels[at].items()))
    for left, at in zip(range(len(order), 0, -1), order, strict=True):
        empty = [part for part in shares if not held[part]]
        costs = {
            part: sum(weights[key] * n * (held[part][key] + n / 2) for key, n in labels[at].items())
            / shares[part]
            for part in (empty if len(empty) == left else shares)
        }
        part = min(costs, key=costs.__getitem__)
        held[part].update(labels[at])
        for place in reviews[at]:
            parts[place] = part
    return parts


def _reviews(records: Sequence[Record]) -> list[list[int]]:
    """Records that must stay together: by `review_id`, `source_id`, an id such as `1032:4`, or their text."""
    prefixes = [str(record.get("source_id", record["id"])).rpartition(":")[0] for record in records]
    # A prefix that much of the file shares names a shop or a site, not a review.
    telling = {prefix for prefix, n in Counter(prefixes).items() if prefix and n <= len(records) / 4}
    reviews = defaultdict(list)
    for place, (record, prefix) in enumerate(zip(records, prefixes, strict=True)):
        keys = (record.get("review_id"), prefix if prefix in telling else None, record.get("source_id"))
        reviews[next((str(key) for key in keys if key not in (None, "")), text_key(record["text"]))].append(
            place
        )
    return list(reviews.values())
