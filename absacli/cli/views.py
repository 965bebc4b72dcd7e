"""What a terminal shows in place of records. Users' text goes in as `Text`, so it is never read as markup."""

from collections.abc import Iterable

from rich.console import Console, Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from absacli.cli.terminal import harmless
from absacli.core.labels import polarity_of
from absacli.core.record import FAILURES, Opinion, Record, opinions_of
from absacli.core.spans import position
from absacli.core.tasks import SPAN_KEYS

COLOURS = {"positive": "green", "negative": "red", "neutral": "yellow", "conflict": "magenta"}
_SIDE_STYLES = {"gold": "underline", "prediction": "bold red"}
_COLUMNS = ("polarity", "term", "opinion", "category", "valence", "arousal", "confidence")


def show_records(records: Iterable[Record]) -> None:
    """Each text with its terms coloured by polarity, and its opinions below it."""
    console = Console(highlight=False)
    for record in records:
        text, opinions = Text(harmless(record["text"])), opinions_of(record)
        for opinion in opinions or ():
            for key, style in (("span", "bold underline"), ("opinion_span", "italic")):
                if span := opinion.get(key):
                    text.stylize(f"{style} {_colour(opinion)}", *span)
        console.print(Text.assemble((harmless(str(record["id"])), "dim"), "  ", text))
        if failed := record.get("status") in FAILURES:
            console.print(Text(f"    the model's answer is {record['status']}", "bold red"))
        if opinions or (opinions is not None and not failed):
            below = _opinion_table(opinions) if opinions else Text("no opinion", "dim")
            console.print(Padding(below, (0, 0, 1, 4), expand=False))


def show_errors(errors: Iterable[Record]) -> None:
    """Each error's text, with the gold term underlined and the predicted one in red."""
    console = Console(highlight=False)
    for error in errors:
        text, table = Text(harmless(error["text"])), Table.grid(padding=(0, 2))
        opinions = {side: error[side] for side in _SIDE_STYLES if error[side]}
        columns = _columns_of(list(opinions.values()))
        for side, opinion in opinions.items():
            for element in SPAN_KEYS:
                if span := position(error["text"], opinion, element):
                    text.stylize(_SIDE_STYLES[side], *span)
            cells = [_element(opinion, name, "bold" if name in error["elements"] else "") for name in columns]
            table.add_row(Text(side, _SIDE_STYLES[side]), *cells)
        console.print(
            Text.assemble((harmless(str(error["id"])), "dim"), "  ", (error["cause"], "bold yellow"))
        )
        console.print(Padding(Group(text, table), (0, 0, 1, 4), expand=False))


def cell(value: object, style: str = "") -> Text:
    if isinstance(value, list):
        return Text(", ").join(map(cell, value))
    return Text(f"{value:.4g}" if isinstance(value, float) else harmless(str(value)), style)


def _opinion_table(opinions: list[Opinion]) -> Table:
    table = Table.grid(padding=(0, 2))
    for column in (columns := _columns_of(opinions)):
        table.add_column(overflow="fold", style="dim" if column == "confidence" else None)
    for opinion in opinions:
        table.add_row(*(_element(opinion, column) for column in columns), style=_colour(opinion))
    return table


def _columns_of(opinions: list[Opinion]) -> list[str]:
    return [column for column in _COLUMNS if any(column in opinion for opinion in opinions)]


def _element(opinion: Opinion, name: str, style: str = "") -> Text:
    value = opinion.get(name, "")
    return cell("(implicit)" if value is None else value, style)


def _colour(opinion: Opinion) -> str:
    return COLOURS.get(polarity_of(opinion), "cyan")
