"""Cutting a stream of records into chunks that are large enough to batch well."""

import threading
from collections.abc import Iterable, Iterator

from absacli.core.record import Record

FIRST_WEIGHT = 5_000
MAX_WEIGHT = 320_000
"""About 2,000 sentences. Chunks start small and double, so that the first answers come at once."""


def chunks(
    records: Iterable[Record], first: int = FIRST_WEIGHT, most: int = MAX_WEIGHT
) -> Iterator[list[Record]]:
    """If `records` fails, what came before the failure is still given."""
    chunk: list[Record] = []
    weight, limit = 0, first
    try:
        for record in records:
            chunk.append(record)
            weight += _weight(record)
            if weight >= limit:
                yield chunk
                chunk, weight, limit = [], 0, min(2 * limit, most)
    except Exception:
        yield chunk
        raise
    yield chunk


def live_chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Whatever has arrived, without waiting for more. An empty chunk comes before each wait."""
    feed = _Feed()
    threading.Thread(target=feed.fill, args=(records,), daemon=True).start()
    try:
        while (chunk := feed.take(wait=False)) is not None:
            yield chunk
            if not chunk:
                yield feed.take(wait=True) or []
    finally:
        feed.close()
    if feed.failure:
        raise feed.failure


class _Feed:
    def __init__(self) -> None:
        self.failure: BaseException | None = None
        self._change = threading.Condition()
        self._chunk: list[Record] = []
        self._weight, self._limit, self._closed = 0, FIRST_WEIGHT, False

    def fill(self, records: Iterable[Record]) -> None:
        try:
            for record in records:
                with self._change:
                    self._chunk.append(record)
                    self._weight += _weight(record)
                    self._change.notify()
                    self._change.wait_for(lambda: self._closed or self._weight < self._limit)
                    if self._closed:
                        return
        except BaseException as error:
            self.failure = error
        finally:
            self.close()

    def take(self, wait: bool) -> list[Record] | None:
        """None once there will be no more."""
        with self._change:
            self._change.wait_for(lambda: self._chunk or self._closed or not wait)
            if self._closed and not self._chunk:
                return None
            if self._weight >= self._limit:
                self._limit = min(2 * self._limit, MAX_WEIGHT)
            chunk, self._chunk, self._weight = self._chunk, [], 0
            self._change.notify()
            return chunk

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()


def _weight(record: Record) -> int:
    return len(record["text"]) + 80
