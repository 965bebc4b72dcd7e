"""Finding the same sentence again, despite letter case, punctuation and tokenisation."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator

from absacli.core.record import Record
from absacli.core.sentences import sentences

MIN_PART = 25
"""A sentence inside a longer review counts from this many bytes. Anyone might write "Great food!"."""


class _Dropped(dict[int, int | None]):
    """For `str.translate`: drops spaces and punctuation, and keeps letters, their marks and emoji."""

    def __missing__(self, code: int) -> int | None:
        kind = unicodedata.category(chr(code))
        self[code] = None if kind[0] in "PZ" or kind in ("Cc", "Cf", "Sk") else code
        return self[code]


_DROPPED = _Dropped()
_TREEBANK_BRACKET = re.compile(r"- ?[lr][rsc]b ?-")


def text_key(text: str) -> bytes:
    """`It isn't cheap.` and `it is n't cheap .` have one key."""
    folded = _TREEBANK_BRACKET.sub("", unicodedata.normalize("NFKC", text).casefold())
    return (folded.translate(_DROPPED) or folded.strip()).encode()


def deduped(records: Iterable[Record]) -> Iterator[Record]:
    """The first record with each text."""
    seen = set()
    for record in records:
        if (key := hashlib.blake2b(text_key(record["text"]), digest_size=16).digest()) not in seen:
            seen.add(key)
            yield record


def excluding(records: Iterable[Record], others: Iterable[Record]) -> Iterator[Record]:
    """The records that share neither their text nor a sentence with any of `others`."""
    banned = {key for other in others for key in _keys(other)}
    return (record for record in records if banned.isdisjoint(_keys(record)))


def _keys(record: Record) -> list[bytes]:
    text, parts = record["text"], sentences(record)
    keys = (text_key(text[start:end]) for start, end in (parts if len(parts) > 1 else ()))
    return [text_key(text), *(key for key in keys if len(key) >= MIN_PART)] if parts else []
