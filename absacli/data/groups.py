"""Records that belong together, and choices that keep them so."""

import random
from collections.abc import Iterable, Sequence

from absacli.core.errors import UsageError, shown
from absacli.core.record import Record

Group = list[Record]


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
    """The groups to train on, and about `size` to hold out. Copies of a text stay on one side."""
    held = {group[0]["text"] for group in rng.sample(groups, size)}
    return [g for g in groups if g[0]["text"] not in held], [g for g in groups if g[0]["text"] in held]
