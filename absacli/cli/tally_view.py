"""The table of counts that `balance` prints."""

import io
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from absacli.cli.terminal import harmless
from absacli.data.tally import Tally

MAX_GROUPS = 48


def tally_text(before: Tally, after: Tally | None, asked: bool = False) -> str:
    """A column for each group, with its counts before and after; a few groups to a table.

    Of very many groups, only the total is shown, unless the table was `asked` for.
    """
    tallies = [before] if after is None else [before, after]
    names = [name for name in dict.fromkeys(name for tally in tallies for name in tally.groups) if name]
    columns = {
        # A part of a split has no count before, and the group that was split has none after.
        harmless(name): [
            t.groups.get(name, Counter()) for t in tallies if name in t.groups or not _renamed(tallies)
        ]
        for name in names[:MAX_GROUPS]
        if asked or len(names) <= MAX_GROUPS
    }
    columns["all" if len(names) <= MAX_GROUPS else f"all {len(names):,}"] = [tally.total for tally in tallies]
    console = Console(file=(text := io.StringIO()), width=1000, color_system=None)
    titles = list(columns)
    for start in range(0, len(titles), 7):
        table = Table("", box=None, pad_edge=False)
        for title in titles[start : start + 7]:
            table.add_column(Text(title), justify="right")
        for line in before.lines():
            cells = (
                " → ".join(f"{n[line]:,}" for n in columns[title]) for title in titles[start : start + 7]
            )
            table.add_row(Text(harmless(before.spellings.get(line, line[1]))), *cells)
        console.print(table)
    return text.getvalue()


def _renamed(tallies: list[Tally]) -> bool:
    return not tallies[-1].groups.keys() <= tallies[0].groups.keys()
