"""Any generator's `generated` text in, valid `predictions` out."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from absacli.core.answers import Answer, answered, repaired, voted
from absacli.core.categories import Categories
from absacli.core.errors import DataError, UsageError
from absacli.core.labels import POLARITIES, Schema
from absacli.core.prompts import json_schema
from absacli.core.record import TRUNCATED, Record, as_records
from absacli.core.snapping import Snapper
from absacli.core.tasks import get_task
from absacli.runtime.domains import Domains
from absacli.runtime.schemas import SchemaSource, load_schema

log = logging.getLogger(__name__)

MAX_GENERATED = 200_000


class Constrainer:
    """Without a schema, any category passes. Without a task either, each answer keeps its own elements."""

    def __init__(
        self,
        schema: SchemaSource | None = None,
        *,
        categories: Categories = (),
        task: str | None = None,
        domain: str | None = None,
    ) -> None:
        self.schema, fullest = load_schema(schema, categories) or (Schema(polarities=list(POLARITIES)), None)
        self.task = get_task(task) if task else fullest
        self.elements = self.task.elements if self.task else ()
        self.domains = Domains(self.schema, domain)
        if self.task and not task:
            log.warning("the task is %s, as in the schema", self.task.name)

    def json_schema(self) -> dict[str, Any]:
        """What holds an outside server to the task and its labels."""
        if not self.task:
            raise UsageError("a JSON Schema needs labels", "Give --schema, --categories or --task.")
        return json_schema(
            self.elements, self.schema.categories_of(self.domains.of({})), self.schema.polarities
        )

    def check(self, record: Record) -> None:
        if "generated" not in record:
            raise DataError('the record has no "generated"', "Put the generator's text in that field.")
        if (size := sum(map(len, _answers(record)))) > MAX_GENERATED:
            cause = f'"generated" has {size:,} characters, and the limit is {MAX_GENERATED:,}'
            raise DataError(cause, "Limit the generator's tokens.")

    def constrain(self, records: Iterable[Mapping[str, Any]]) -> Iterator[Record]:
        tally: Counter[str] = Counter()
        for record in as_records(records, self.check):
            answer = self._answer(record)
            tally.update(
                "dropped opinions" if "dropped" in each else "repaired elements" for each in answer.repairs
            )
            tally.update([f"{answer.status} answers"] if answer.status else [])
            yield answered(record, answer) | {"generated": record["generated"]}
        if tally:
            log.warning("%s", "; ".join(f"{what}: {count:,}" for what, count in tally.items()))

    def _answer(self, record: Record) -> Answer:
        texts = _answers(record)
        if not (record["text"].strip() or any(texts)):  # nothing was asked
            return Answer("", [])
        categories = self.schema.categories_of(self.domains.of(record))
        snapper = Snapper(record["text"], categories, self.schema.polarities)
        cut_off = record.get("status") == TRUNCATED or record.get("finish_reason") == "length"
        return voted([repaired(text, snapper, self.elements, cut_off) for text in texts])


def _answers(record: Record) -> list[str]:
    """A client may have parsed a server's JSON already."""
    views = record.get("generated_views")
    if not (isinstance(views, list) and views[:1] == [record["generated"]]):  # none, or an earlier run's
        views = [record["generated"]]
    return [
        each if isinstance(each, str) else "" if each is None else msgspec.json.encode(each).decode()
        for each in views
    ]
