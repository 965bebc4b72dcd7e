from typing import Annotated

import typer

from absacli.cli import streams
from absacli.core.errors import AbsaError


def score(
    files: streams.Files = None,
    task: streams.TaskName = None,
    skip_empty: Annotated[
        bool, typer.Option("--skip-empty", help="Leave out records with no opinion.")
    ] = False,
    case_sensitive: Annotated[bool, typer.Option("--case-sensitive", help="Let terms' case count.")] = False,
    multiset: Annotated[bool, typer.Option("--multiset", help="Count a repeated opinion each time.")] = False,
    fail_under: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="F1", help="Exit with status 1 below this F1.")
    ] = None,
    output: streams.Output = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Score `predictions` against `labels`: micro precision, recall and F1."""
    from absacli.evaluation.metrics import Protocol, Scorer

    scorer = Scorer(task, Protocol(skip_empty, case_sensitive, multiset))
    with streams.reading(
        rejects, [*(files or ()), output], encoding=encoding, default_format="jsonl"
    ) as read:
        result = scorer.score(read(files, check=scorer.check))
        streams.emit_rows([result], output)
    if fail_under is not None and not result["f1"] >= fail_under:
        raise AbsaError(f"F1 is {result['f1']:.4f}, below --fail-under {fail_under:g}")
