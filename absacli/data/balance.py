"""Choosing records: the steps of `absacli balance`, in their order."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from absacli.core.errors import DataError, UsageError, shown, unknown
from absacli.core.record import Check, Record, as_records
from absacli.data import doubt, mix, overlap, sampling

type Records = Iterable[Mapping[str, Any]]


def balance(
    records: Records,
    *,
    by: Sequence[str] = (),
    size: int | None = None,
    take: int | None = None,
    how: str | None = None,
    uncertain: int | None = None,
    split: str | None = None,
    dedupe: bool = False,
    exclude: Records | None = None,
    seed: int | None = None,
) -> Iterator[Record]:
    """The chosen records, in their order. The steps are `exclude`, `dedupe`, `size`, `take` or
    `uncertain`, and `split`.

    `by` names the fields that make the groups. Alone, it balances them; else each is taken from.
    """
    fields = [by] if isinstance(by, str) else by
    how = how or ("first" if seed is None else "random")
    if how not in sampling.SAMPLINGS:
        raise unknown("sampling", how, sampling.SAMPLINGS)
    if any(number is not None and number < 1 for number in (size, take, uncertain)):
        raise UsageError("--size, --take and --uncertain must be 1 or more")
    if uncertain and take:
        raise UsageError("--uncertain takes the place of --take", "Give one or the other.")
    shares, rng = sampling.parse_shares(split) if split is not None else None, random.Random(seed or 0)

    stream: Iterable[Record] = as_records(records, has_fields(fields, bool(uncertain)))
    if exclude is not None:
        stream = overlap.excluding(stream, as_records(exclude))
    if dedupe:
        stream = overlap.deduped(stream)
    if size or (fields and not (take or uncertain or shares)):
        stream = _choose(stream, fields, lambda groups: _balanced(groups, size, seed or 0))
    if take and how == "first":
        stream = _first(stream, fields, take)
    elif take:
        stream = _choose(
            stream, fields, lambda groups: [sampling.sample(g, take, how, rng) for g in groups.values()]
        )
    if uncertain:
        stream = doubt.most_doubtful(stream, uncertain, lambda record: group_of(record, fields))
    if shares:
        held = list(stream)
        parts = sampling.split(held, [group_of(record, fields) for record in held], shares, rng)
        stream = (record | {"split": part} for record, part in zip(held, parts, strict=True))
    return iter(stream)


def has_fields(fields: Sequence[str], confidence: bool = False) -> Check:
    def check(record: Record) -> None:
        if confidence:
            doubt.check_confidence(record)
        for field in fields:
            if field not in record:
                raise DataError(
                    f"the record has no field {shown(field)}",
                    f"Add it with `absacli convert --set {field}=…`.",
                )

    return check


def group_of(record: Record, fields: Sequence[str]) -> str:
    return " ".join([str(record[field]) for field in fields])


def _balanced(groups: dict[str, list[Record]], size: int | None, seed: int) -> list[list[int]]:
    smallest = min(groups, key=lambda name: len(groups[name]))
    if size and size > (most := len(groups[smallest])):
        holder = f"the group {shown(smallest)}" if smallest else "the input"
        raise DataError(f"{holder} has only {most:,} records", f"Give a --size of {most} or less.")
    return mix.balanced(list(groups.values()), size, seed)


def _choose(
    records: Iterable[Record],
    fields: Sequence[str],
    pick: Callable[[dict[str, list[Record]]], list[list[int]]],
) -> list[Record]:
    held, places = list(records), defaultdict(list)
    for place, record in enumerate(held):
        places[group_of(record, fields)].append(place)
    picks = pick({name: [held[place] for place in group] for name, group in places.items()}) if held else []
    chosen = (group[at] for group, picked in zip(places.values(), picks, strict=True) for at in picked)
    return [held[place] for place in sorted(chosen)]


def _first(records: Iterable[Record], fields: Sequence[str], take: int) -> Iterator[Record]:
    seen: Counter[str] = Counter()
    for record in records:
        seen[group := group_of(record, fields)] += 1
        if seen[group] <= take:
            yield record
