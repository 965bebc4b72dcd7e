import sys
from collections import deque
from typing import Annotated

import typer

from absacli.cli import streams
from absacli.core.errors import UsageError


def balance(
    files: streams.Files = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD", help="Group by this. Alone, it gives each group the same size and mix."
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Balance to N records a group.")
    ] = None,
    take: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Take N records from each group.")
    ] = None,
    how: Annotated[
        str | None,
        typer.Option(
            metavar="first|random|cover", help="How to take. Default: first, or random with --seed."
        ),
    ] = None,
    uncertain: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Take N varied records with the least confident predictions."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="SHARES", help="Such as 80,10,10. Sets the field `split`; -o may hold {split}."),
    ] = None,
    dedupe: Annotated[bool, typer.Option("--dedupe", help="Keep the first record with each text.")] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Drop sentences that this file has. Repeatable.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="The random seed. Default: 0.")] = None,
    stats: Annotated[
        bool, typer.Option("--stats", help="Print the table of counts, and no records.")
    ] = False,
    output: streams.Output = None,
    from_: streams.From = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Choose records: balance groups, take a sample, split, or drop repeats and test sentences."""
    from absacli.cli.tally_view import tally_text
    from absacli.data.balance import balance, group_of, has_fields
    from absacli.data.tally import Tally
    from absacli.formats.output import open_output
    from absacli.formats.writing import write_parts

    if how and not take:
        raise UsageError("--how says how to --take", "Give --take N too.")
    fields, before, after = by or [], Tally(), Tally()
    chooses = bool(size or take or uncertain or split or dedupe or exclude)
    with streams.reading(rejects, [*(files or ()), *(exclude or ()), output], encoding=encoding) as read:
        records = read(files, format=from_, check=has_fields(fields, bool(uncertain)), default_format="jsonl")
        records = before.counting(records, lambda record: group_of(record, fields))
        if chooses or not stats:
            others = read(exclude) if exclude else None
            records = balance(
                records,
                by=fields,
                size=size,
                take=take,
                how=how,
                uncertain=uncertain,
                split=split,
                dedupe=dedupe,
                exclude=others,
                seed=seed,
            )
            shown_by = [*fields, "split"] if split else fields
            records = after.counting(records, lambda record: group_of(record, shown_by))
        if stats:
            deque(records, maxlen=0)
            with streams.until_closed(), open_output(output) as out:
                out.write(tally_text(before, after if chooses else None, asked=True).encode())
            return
        if split and output and "{split}" in output:
            write_parts(records, output, "split")
        else:
            streams.emit(records, output)
    print(tally_text(before, after), end="", file=sys.stderr)
