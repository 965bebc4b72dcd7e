import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from absacli.cli import generation, process, streams
from absacli.cli.terminal import say
from absacli.runtime.names import DEFAULT_MODEL, MODEL_VARIABLE

if TYPE_CHECKING:
    from absacli.core.categories import Categories


def summarize(
    files: streams.Files = None,
    by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Also for each value of this field.")
    ] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of the most praised, and most faulted.")
    ] = 10,
    quotes: Annotated[int, typer.Option(min=0, metavar="N", help="How many for each of them, in JSONL.")] = 3,
    date_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: one with a usual name, such as date.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy", help="For dates such as 01/02/2024.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="MODEL", help="For records without opinions.")
    ] = None,
    domain: Annotated[str | None, typer.Option(metavar="NAME", help="The model's, for categories.")] = None,
    categories: generation.Categories = None,
    group_terms: Annotated[
        bool | None,
        typer.Option(help="Count terms that mean the same as one. Default: if there are no categories."),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="An .html page, or JSONL.")
    ] = None,
    threads: process.Threads = None,
    from_: streams.From = None,
    text_column: streams.TextColumn = None,
    id_column: streams.IdColumn = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Show what people praise and complain of, with counts and quotes.

    It uses each record's predictions, or else its labels. Records with neither are predicted first, and with
    --categories all are.
    """
    from absacli.evaluation import report
    from absacli.evaluation.summary import SPARE_QUOTES, Summary, check_polarities
    from absacli.formats.output import open_output
    from absacli.runtime.summarizing import fill

    streams.check_rows_output(output)
    page = (output or "").lower().removesuffix(".gz").endswith((".html", ".htm"))
    summary = Summary(by, top, date_column, date_order)
    options = {"format": from_, "encoding": encoding, "text_column": text_column, "id_column": id_column}
    with streams.reading(
        rejects, [*(files or ()), categories, output], check=check_polarities, **options
    ) as read:
        records = _with_opinions(read(files), model, domain, generation.listed(categories), threads)
        fill(summary, records, report.REVIEWS_A_BAR if page else SPARE_QUOTES * quotes, group_terms, threads)
        if page:
            with open_output(output) as out:
                out.write(report.page(summary).encode())
        else:
            streams.emit_rows(summary.rows(quotes), output, "show_summary")


def _with_opinions(
    records: Iterable[streams.Record],
    model: str | None,
    domain: str | None,
    categories: Categories,
    threads: int | None,
) -> Iterator[streams.Record]:
    """Opinions that a record has already were not sorted into the user's `categories`."""
    from absacli.core.record import opinions_of

    predictor = None
    for raw, run in groupby(records, lambda record: bool(categories) or opinions_of(record) is None):
        if raw:
            from absacli.runtime.predictor import Predictor

            predictor = predictor or Predictor(
                model or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL,
                categories=categories or None,
                threads=threads,
            )
            yield from predictor.predict(run, domain=domain)
        else:
            yield from run
    if not predictor and (domain or model):
        say("every record has opinions already, so no model was run. `absacli predict` makes new ones.")
