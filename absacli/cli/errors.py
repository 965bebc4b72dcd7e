from contextlib import nullcontext
from functools import partial
from typing import Annotated

import typer

from absacli.cli import comparing, streams


def errors(
    files: streams.Files = None,
    task: streams.TaskName = None,
    gold: comparing.GoldFile = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Give counts by cause and element, and confusions, instead.")
    ] = False,
    by: comparing.By = None,
    plot: streams.Plot = None,
    skip_empty: comparing.SkipEmpty = False,
    case_sensitive: comparing.CaseSensitive = False,
    multiset: comparing.Multiset = False,
    spans: comparing.Spans = False,
    output: streams.Output = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """List each miss with its cause, beside the gold opinion that it nearly was.

    --by implies --summary, and so does --plot unless the list goes to a file.
    """
    from absacli.evaluation.analysis import Analysis
    from absacli.evaluation.matching import Protocol

    others = [*(files or ()), gold, output, plot]
    with (
        streams.reading(rejects, others, encoding=encoding, default_format="jsonl") as read,
        streams.plot_file(plot) if plot else nullcontext() as picture,
    ):
        protocol = Protocol(skip_empty, case_sensitive, multiset, spans)
        analysis = Analysis(partial(read, files), task, protocol, by, partial(read, [gold]) if gold else None)
        if summary or by or (plot and not output):
            streams.emit_rows(analysis.summary(), output, "show_error_summary")
        else:
            streams.emit(analysis, output, view="show_errors")
        if picture:
            from absacli.evaluation.plots import plot_errors

            plot_errors(analysis, *picture)
