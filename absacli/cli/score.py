from functools import partial
from typing import Annotated

import typer

from absacli.cli import comparing, streams
from absacli.core.errors import AbsaError, UsageError


def score(
    files: streams.Files = None,
    task: streams.TaskName = None,
    gold: comparing.GoldFile = None,
    by: comparing.By = None,
    against: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="Compare with this system's file, or quoted pattern of runs. Repeatable."
        ),
    ] = None,
    skip_empty: comparing.SkipEmpty = False,
    case_sensitive: comparing.CaseSensitive = False,
    multiset: comparing.Multiset = False,
    spans: comparing.Spans = False,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="F1", help="Exit with status 1 below this F1.")
    ] = None,
    output: streams.Output = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Score `predictions` against `labels`: precision, recall and F1, or RMSE.

    Files that hold the same texts are runs of one system, and give their mean.
    """
    from absacli.evaluation.matching import Protocol
    from absacli.evaluation.scoring import Scorer

    streams.check_rows_output(output)
    rivals = {pattern: _matching(pattern) for pattern in against or ()}
    others = [*(files or ()), gold, output, *(name for names in rivals.values() for name in names)]
    with streams.reading(rejects, others, encoding=encoding, default_format="jsonl") as read:
        protocol = Protocol(skip_empty, case_sensitive, multiset, spans)
        rows = Scorer(task, protocol, by, partial(read, [gold]) if gold else None).rows(
            [partial(read, [name]) for name in files] if files else [partial(read, None)],
            {pattern: [partial(read, [name]) for name in names] for pattern, names in rivals.items()},
        )
        f1 = rows[-1 - len(rivals)].get("f1")
        if fail_under is not None and f1 is None:
            raise UsageError(f"--fail-under needs an F1, and {rows[0]['task']} has none", "Leave it out.")
        streams.emit_rows(rows, output, "show_scores")
    if fail_under is not None and f1 is not None and not f1 >= fail_under:
        raise AbsaError(f"F1 is {f1:.4f}, below --fail-under {fail_under:g}")


def _matching(pattern: str) -> list[str]:
    from glob import glob
    from pathlib import Path

    return [pattern] if Path(pattern).exists() else sorted(glob(pattern)) or [pattern]  # noqa: PTH207
