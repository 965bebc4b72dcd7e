"""What a terminal shows in place of JSONL. Users' text goes in as `Text`, so it is never read as markup."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from absacli.cli.terminal import harmless
from absacli.core.record import FAILURES, Opinion, Record
from absacli.formats.writing import opinions_of

COLOURS = {"positive": "green", "negative": "red", "neutral": "yellow", "conflict": "magenta"}
_COLUMNS = ("polarity", "term", "opinion", "category", "valence", "arousal", "confidence")


def show_records(records: Iterable[Record]) -> None:
    """Each text with its terms coloured by polarity, and its opinions below it."""
    console = Console(highlight=False)
    for record in records:
        text, opinions = Text(harmless(record["text"])), opinions_of(record)
        for opinion in opinions or ():
            if span := opinion.get("span"):
                text.stylize(f"bold underline {_colour(opinion)}", *span)
        console.print(Text.assemble((harmless(str(record["id"])), "dim"), "  ", text))
        if failed := record.get("status") in FAILURES:
            console.print(Text(f"    the model's answer is {record['status']}", "bold red"))
        if opinions or (opinions is not None and not failed):
            below = _opinion_table(opinions) if opinions else Text("no opinion", "dim")
            console.print(Padding(below, (0, 0, 1, 4), expand=False))


def show_rows(rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row as a table of its names and values."""
    for row in rows:
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(style="bold")
        table.add_column(overflow="fold")
        for name, value in _flattened(row):
            table.add_row(_cell(name), _cell(value))
        Console(highlight=False).print(table)


def _opinion_table(opinions: list[Opinion]) -> Table:
    table = Table.grid(padding=(0, 2))
    columns = [column for column in _COLUMNS if any(column in opinion for opinion in opinions)]
    for column in columns:
        table.add_column(overflow="fold", style="dim" if column == "confidence" else None)
    for opinion in opinions:
        cells = (opinion.get(column, "") for column in columns)
        table.add_row(
            *(_cell("(implicit)" if cell is None else cell) for cell in cells), style=_colour(opinion)
        )
    return table


def _colour(opinion: Opinion) -> str:
    return COLOURS.get(opinion.get("polarity", ""), "cyan")


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name} ")
        elif value not in (None, []):
            yield prefix + name, value


def _cell(value: object) -> Text:
    if isinstance(value, list):
        return Text(", ").join(map(_cell, value))
    return Text(f"{value:.4g}" if isinstance(value, float) else harmless(str(value)))
