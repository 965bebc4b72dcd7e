"""The labels that an outside generator is held to: a model's, those of labelled records, or a list."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from absacli.core.categories import Categories
from absacli.core.errors import DataError, UsageError
from absacli.core.labels import NO_DOMAIN, Schema
from absacli.core.record import Record, as_records
from absacli.core.tasks import TASKS, Task, fullest_task
from absacli.formats.categories import load_categories
from absacli.formats.reading import read
from absacli.runtime.catalog import find_model
from absacli.runtime.folder import read_card

type SchemaSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
"""A model, a labelled file, or labelled records."""


def load_schema(source: SchemaSource | None, categories: Categories = ()) -> tuple[Schema, Task] | None:
    """With the fullest task that its labels support."""
    if categories:
        if source is not None:
            raise UsageError("--categories takes the place of --schema", "Give one or the other.")
        names = [category.name for category in load_categories(categories)]
        return Schema(names, {NO_DOMAIN: list(range(len(names)))}), TASKS["tasd"]
    if source is None:
        return None
    if isinstance(source, str | os.PathLike) and (Path(source).is_dir() or not Path(source).exists()):
        card = read_card(find_model(source))
        return card.schema, card.tasks[0]
    shapes = set[frozenset[str]]()

    def labelled() -> Iterator[Record]:
        for record in records_of(source):
            shapes.update(map(frozenset, record.get("labels", ())))
            yield from [record] if "labels" in record else []

    schema = Schema().grown(labelled(), with_categories=True)
    if not (task := fullest_task(shapes, TASKS.values())):
        raise DataError("the schema's records have no labels", "Give a labelled file, or a model folder.")
    return schema, task


def records_of(source: SchemaSource) -> Iterator[Record]:
    return (
        read(source, default_format="jsonl") if isinstance(source, str | os.PathLike) else as_records(source)
    )
