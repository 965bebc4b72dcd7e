"""The finished records of a run, kept on disk so that a killed run can go on.

A line holds a checksum, the digest of an input record, and its output record. Whatever a crash leaves at the
end of the file fails its checksum, and is done again.
"""

import hashlib
import logging
import os
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from absacli.core.record import Record
from absacli.formats.jsonl import encode

log = logging.getLogger(__name__)

SYNC_SECONDS = 5


def journaled(
    path: Path, records: Iterable[Record], work: Callable[[Iterator[Record]], Iterator[Record]]
) -> Iterator[Record]:
    """What `work` makes of the records, one for one. It is given only those that the journal lacks."""
    rest, digests = iter(records), deque[bytes]()

    def noted(record: Record) -> Record:
        digests.append(_digest(record))
        return record

    path.touch()
    done = size = 0
    with path.open("rb") as kept:
        for record in rest:
            line = kept.readline()
            sound = line == _with_checksum(line[9:-1])
            digest, _, made = line[9:].partition(b" ")
            if not sound or digest != _digest(record):
                break
            done, size = done + 1, size + len(line)
            yield msgspec.json.decode(made)
        else:
            return
    if sound:
        log.warning("the input has changed at record %s, so the run goes on from there", f"{done + 1:,}")
    elif done:
        log.info("resuming after %s records", f"{done:,}")
    os.truncate(path, size)
    with path.open("ab") as journal:
        synced = time.monotonic()
        for result in work(map(noted, chain([record], rest))):
            journal.write(_with_checksum(digests.popleft() + b" " + encode(result)))
            journal.flush()
            if time.monotonic() - synced > SYNC_SECONDS:
                os.fsync(journal.fileno())
                synced = time.monotonic()
            yield result


def _digest(record: Record) -> bytes:
    return hashlib.blake2b(encode(record), digest_size=12).hexdigest().encode()


def _with_checksum(content: bytes) -> bytes:
    return b"%08x %b\n" % (zlib.crc32(content), content)
