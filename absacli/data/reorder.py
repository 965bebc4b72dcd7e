"""Copies of each record that differ in the order in which a generator is to write the elements."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from absacli.core.errors import DataError
from absacli.core.linearizers import CATEGORICAL, ORDER_FIELD, all_orders, linearizer_for
from absacli.core.record import Record, as_records, project
from absacli.core.tasks import Task, fullest_task, get_task


def reorder(
    records: Iterable[Mapping[str, Any]], *, task: str | None = None, orders: Sequence[str] = ()
) -> Iterator[Record]:
    """A copy for each of `orders`, by default all. Without `task`, the first opinion decides it."""
    chosen, waiting = get_task(task) if task else None, []
    for record in as_records(records):
        waiting.append(record)
        if chosen := chosen or fullest_task(record.get("labels", ()), CATEGORICAL):
            forms = dict.fromkeys(linearizer_for(chosen, order=order).order for order in orders)
            yield from _copies(waiting, chosen, list(forms) or all_orders(chosen))
            waiting = []
    if waiting:
        raise DataError("no record has an opinion to tell the task by", "Give --task.")


def _copies(records: list[Record], task: Task, orders: list[str]) -> Iterator[Record]:
    for record in records:
        if "labels" in record:
            if not all(map(task.held_by, record["labels"])):
                cause = f"record {record['id']} has an opinion that lacks an element of {task.name}"
                raise DataError(cause, "Keep one task's opinions with `convert --task`.")
            record["labels"] = project(record["labels"], task)
        source = {"source_id": record.get("source_id", record["id"])}
        yield from (
            record | source | {"id": f"{record['id']}#{order}", ORDER_FIELD: order} for order in orders
        )
