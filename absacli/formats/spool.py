"""Records set down on disk, for a format that must see what comes later before it can start."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec


def spooled(items: Iterable[Any]) -> Iterator[Any]:
    """Take all of `items` now, and give them again as JSON reads them back, in constant memory."""
    file = tempfile.SpooledTemporaryFile(1 << 22)  # noqa: SIM115 - the iterator closes it
    file.writelines(msgspec.json.encode(item) + b"\n" for item in items)
    file.seek(0)

    def again() -> Iterator[Any]:
        with file:
            yield from map(msgspec.json.decode, file)

    return again()


def look_ahead[Item](
    items: Iterable[Item], wanted: Callable[[Item], object]
) -> tuple[Item | None, Iterator[Item]]:
    """The first item that is `wanted`, if any, and all the items from the start."""
    rest, found = iter(items), []

    def before() -> Iterator[Item]:
        for item in rest:
            if wanted(item):
                found.append(item)
                return
            yield item

    skipped = spooled(before())
    return next(iter(found), None), chain(skipped, found, rest)
