"""Records that belong together, and choices that keep them so."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence

from absacli.core.errors import UsageError, shown
from absacli.core.record import Record

type Group = list[Record]


def group_by(records: Sequence[Record], fields: Sequence[str]) -> list[Group]:
    """Records that share all of `fields`. One that lacks a field, or any without fields, stands alone."""
    for field in fields:
        if records and not any(field in record for record in records):
            raise UsageError(
                f"no record has the field {shown(field)}", f"Add it with `absacli convert --set {field}=…`."
            )
    groups: dict[object, Group] = {}
    for place, record in enumerate(records):
        shared = fields and all(field in record for field in fields)
        groups.setdefault(repr([record[field] for field in fields]) if shared else place, []).append(record)
    return list(groups.values())


def draw_one_each(groups: Iterable[Group], rng: random.Random) -> list[Record]:
    return [rng.choice(group) for group in groups]


def hold_out(groups: Sequence[Group], size: int, rng: random.Random) -> tuple[list[Group], list[Group]]:
    """The groups to train on, and about `size` to hold out. A text's copies and variants stay on one side."""
    origins = [str(group[0].get("source_id", group[0]["text"])) for group in groups]
    copies, held = Counter(origins), set()
    for origin in rng.sample(list(copies), len(copies)):
        if size > 0:
            held.add(origin)
            size -= copies[origin]
    sides: tuple[list[Group], list[Group]] = [], []
    for origin, group in zip(origins, groups, strict=True):
        sides[origin in held].append(group)
    return sides
