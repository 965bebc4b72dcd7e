"""The predictions that are most worth a person's correction: the least confident, and varied."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from absacli.core.errors import DataError
from absacli.core.fields import value_key
from absacli.core.labels import category_key, polarity_of
from absacli.core.record import Opinion, Record, lang_of
from absacli.data.overlap import deduped

SILENT_DOUBT = 0.5
"""For a text in which nothing was found. It may hold what the model can't yet see."""
SPARE = 3
"""Candidates of each kind that are held for each record to choose."""

type Candidate = tuple[float, int, Record]
"""The doubt, the record's place with a minus so that the earlier wins a tie, and the record."""


def check_confidence(record: Record) -> None:
    if "predictions" not in record:
        raise DataError("the record has no predictions", "Pipe it through `absacli predict` first.")
    if not all(isinstance(each.get("confidence"), int | float) for each in record["predictions"]):
        raise DataError("a prediction has no confidence", "Predict with a span model, or use --take.")


def most_doubtful(records: Iterable[Record], size: int, group_of: Callable[[Record], str]) -> list[Record]:
    """Up to `size` distinct texts from each group, in their order."""
    held: dict[str, dict[object, list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for place, record in enumerate(deduped(each for each in records if each["text"].strip())):
        doubts = [1 - opinion["confidence"] for opinion in record["predictions"]]
        heap = held[group_of(record)][_traits(record)[0]]
        push = heapq.heappush if len(heap) < SPARE * size else heapq.heappushpop
        push(heap, (fmean(doubts) if doubts else SILENT_DOUBT, -place, record))
    chosen = (each for kinds in held.values() for each in _varied(kinds.values(), size))
    return [record for _, _, record in sorted(chosen, key=lambda each: -each[1])]


def _varied(heaps: Iterable[list[Candidate]], size: int) -> list[Candidate]:
    """Each choice makes its like worth less. Worth only falls, so only the best need be weighed again."""
    waiting = [(each[0], each) for heap in heaps for each in heap]
    heapq.heapify_max(waiting)
    seen, chosen = Counter[object](), list[Candidate]()
    while waiting and len(chosen) < size:
        worth, candidate = heapq.heappop_max(waiting)
        traits = _traits(candidate[2])
        if (now := candidate[0] / (1 + sum(seen[trait] for trait in traits)) ** 0.5) < worth:
            heapq.heappush_max(waiting, (now, candidate))
        else:
            chosen.append(candidate)
            seen.update(traits)
    return chosen


def _traits(record: Record) -> tuple[object, ...]:
    """The kind of its least confident opinion, and that opinion's term."""
    opinion: Opinion = min(record["predictions"], key=lambda each: each["confidence"], default={})
    kind = lang_of(record), category_key(opinion.get("category") or ""), polarity_of(opinion)
    return kind, *([value_key(opinion["term"])] if opinion.get("term") else [])
