"""The options that `score` and `errors` share."""

from typing import Annotated

import typer

GoldFile = Annotated[
    str | None, typer.Option("--gold", metavar="FILE", help="Take the labels from this file, joined by id.")
]
SkipEmpty = Annotated[bool, typer.Option("--skip-empty", help="Leave out records with no opinion.")]
CaseSensitive = Annotated[bool, typer.Option("--case-sensitive", help="Let terms' case count.")]
Multiset = Annotated[bool, typer.Option("--multiset", help="Count a repeated opinion each time.")]
Spans = Annotated[bool, typer.Option("--spans", help="A term must also stand at the same place.")]
By = Annotated[
    str | None, typer.Option(metavar="FIELD", help="Also for each category, polarity, or value of a field.")
]
