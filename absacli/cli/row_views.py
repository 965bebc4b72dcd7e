"""What a terminal shows in place of rows that are not records: scores, counts and summaries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from absacli.cli.views import COLOURS, cell
from absacli.core.labels import POLARITIES

type Row = Mapping[str, Any]

_SCORE_COLUMNS = (
    *("precision", "recall", "f1", "rmse", "pearson_valence", "pearson_arousal", "ci", "tp", "fp", "fn"),
    *("terms", "difference", "p_records", "p_runs"),
)
_MOST_CONFUSIONS = 10
_BAR = 16


def show_rows(rows: Iterable[Row]) -> None:
    """Each row as a table of its names and values."""
    for row in rows:
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(style="bold")
        table.add_column(overflow="fold")
        for name, value in _flattened(row):
            table.add_row(cell(name), cell(value))
        _print(table)


def show_scores(rows: Sequence[Row]) -> None:
    if len(rows) == 1:
        show_rows(rows)
        return
    columns = [name for name in _SCORE_COLUMNS if any(name in row for row in rows)]
    table = _table(rows[0].get("by", ""), *columns)
    for row in rows:
        whole = "group" not in row and "against" not in row
        name = row.get("against") or _group_name(row)
        table.add_row(cell(name), *(_figure(row.get(c)) for c in columns), style="bold" if whole else None)
    _print(table, "")
    rest = {name: value for row in reversed(rows) if "group" not in row for name, value in row.items()}
    show_rows([{name: value for name, value in rest.items() if name not in (*columns, "against")}])


def show_error_summary(rows: Sequence[Row]) -> None:
    *groups, total = rows
    _print(
        Text(f"{total['errors']:,} errors in {total['task']}: {total['fp']:,} fp, {total['fn']:,} fn", "bold")
    )
    for kind in ("cause", "element"):
        table = _table(kind, "errors", "share")
        for name, count in total[f"{kind}s"].items():
            table.add_row(name, _figure(count), f"{count / total['errors']:.0%}")
        _print(*(("", table) if table.rows else ()))
    if met := total["confusions"].get("polarity"):
        counts = {(each["gold"], each["predicted"]): each["count"] for each in met}
        labels = [label for label in (*POLARITIES, None) if any(label in both for both in counts)]
        table = _table("gold \\ predicted", *(label or "(none)" for label in labels))
        for gold in labels:
            table.add_row(gold or "(none)", *(_figure(counts.get((gold, each), 0)) for each in labels))
        _print("", table)
    table = _table("gold category → predicted", "errors")
    mixed = [m for m in total["confusions"].get("category", ()) if None not in m.values()]
    for each in [m for m in mixed if m["gold"] != m["predicted"]][:_MOST_CONFUSIONS]:
        table.add_row(cell(f"{each['gold']} → {each['predicted']}"), _figure(each["count"]))
    _print(*(("", table) if table.rows else ()))
    if groups:
        table = _table(groups[0]["by"], "errors", *total["causes"])
        for row in groups:
            counted = (row["errors"], *(row["causes"].get(cause, 0) for cause in total["causes"]))
            table.add_row(cell(_group_name(row)), *map(_figure, counted))
        _print("", table)


def show_summary(rows: Sequence[Row]) -> None:
    for _, grouped in groupby(rows, lambda row: row.get("group", ())):
        total, *topics = grouped
        title = f"{total['by']}: {_group_name(total)}" if "group" in total else "All"
        counts = f"{total['positive']:,} with praise, {total['negative']:,} with a complaint"
        _print(Text.assemble(cell(title, "bold reverse"), f"  {total['reviews']:,} reviews: {counts}"), "")
        for kind, plural in (("category", "categories"), ("term", "terms")):
            for side, word in (("positive", "praised"), ("negative", "faulted")):
                _show_leaders([r for r in topics if r["kind"] == kind], side, word, plural)
        _show_periods([row for row in topics if row["kind"] == "period"])


def _show_leaders(topics: list[Row], side: str, word: str, plural: str) -> None:
    rank = itemgetter(f"{word}_rank")
    if not (leaders := sorted(filter(rank, topics), key=rank)):
        return
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(width=26, no_wrap=True)
    table.add_column(width=7, justify="right")
    table.add_column(width=_BAR)
    table.add_column(ratio=1, no_wrap=True, style="dim")
    most = max(max(row["positive"], row["negative"]) for row in topics)
    for row in leaders:
        quote = next((each["text"] for each in row[f"{side}_quotes"]), "")
        table.add_row(cell(row["name"]), _figure(row[side]), _bar(row, side, most), cell(quote))
        if others := row.get("members", [])[1:]:
            table.add_row("", "", "", cell(f"also: {', '.join(others)}", "italic"))
    _print(Text(f"Most {word} {plural}", f"bold {COLOURS[side]}"), table, "")


def _show_periods(periods: list[Row]) -> None:
    if not periods:
        return
    table = _table("Over time", "reviews", "praise")
    for title, side in (("", "left"), ("complaints", "right"), ("", "left"), ("most faulted", "left")):
        table.add_column(title, justify="right" if side == "right" else "left", no_wrap=True)
    most = max(max(row["positive"], row["negative"], 1) for row in periods)
    for row in periods:
        sides = (
            part for side in ("positive", "negative") for part in (_figure(row[side]), _bar(row, side, most))
        )
        table.add_row(row["name"], _figure(row["reviews"]), *sides, cell(row["most_faulted"][:1]))
    _print(table, "")


def _bar(row: Row, side: str, most: int) -> Text:
    return Text("▇" * -(-_BAR * row[side] // most), COLOURS[side])


def _table(first: str, *figures: str) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(cell(first), overflow="fold")
    for title in figures:
        table.add_column(cell(title.replace("_", " ")), justify="right", overflow="fold")
    return table


def _group_name(row: Row) -> object:
    return "all" if "group" not in row else "(none)" if row["group"] is None else row["group"]


def _figure(value: Any) -> str:
    if isinstance(value, list):
        return "–".join(map(_figure, value))
    return "" if value is None else f"{value:,.3f}" if isinstance(value, float) else f"{value:,}"


def _flattened(row: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name} ")
        elif value not in (None, []):
            yield prefix + name, value


def _print(*parts: Text | Table | str) -> None:
    console = Console(highlight=False)
    for part in parts:
        console.print(part)
