"""A record's own fields, found by name whatever its case and spacing."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from absacli.core.errors import UsageError, shown

type Group = str | float | None
"""The value that the records of a group share; None for those that have none."""


def name_key(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def find(names: Iterable[str], wanted: Sequence[str]) -> str | None:
    """The first of `wanted` that is among `names`, whatever its case and spacing, as `names` spell it."""
    present = list(names)
    keys = {name_key(name): name for name in reversed(present)}
    for name in wanted:
        if name in present:
            return name
        if name_key(name) and name_key(name) in keys:
            return keys[name_key(name)]
    return None


_find_again = lru_cache(maxsize=256)(find)


def value_of(record: Mapping[str, Any], *wanted: str) -> Any:
    name = _find_again(tuple(record), wanted)
    return None if name is None else record[name]


@lru_cache(maxsize=1 << 16)
def value_key(value: str) -> str:
    """The same for all the ways in which people type one name."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".")


class Grouping:
    """By a field's value. `North` and `NORTH ` are one group, spelt as it first came."""

    def __init__(self, field: str) -> None:
        self.field = field
        self._spellings: dict[str, str] = {}

    def of(self, record: Mapping[str, Any]) -> Group:
        value = value_of(record, self.field)
        if isinstance(value, str):
            return self._spellings.setdefault(value_key(value), value.strip()) or None
        if value is None or isinstance(value, int | float):
            return value
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)

    def in_order(self, groups: Collection[Group]) -> list[Group]:
        """Numbers, then names, then the records that lack the field. It is an error if all of them do."""
        if all(group is None for group in groups):
            raise UsageError(f"no record has a value for {shown(self.field)}", "Give --by a field of theirs.")
        return sorted(groups, key=lambda group: (group is None, isinstance(group, str), group))
