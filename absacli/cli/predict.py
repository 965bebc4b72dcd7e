from typing import Annotated

import typer

from absacli.cli import streams
from absacli.core.errors import UsageError
from absacli.runtime.names import DEFAULT_MODEL


def predict(
    files: streams.Files = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", "-t", metavar="TEXT", help="Instead of files. Repeatable.")
    ] = None,
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="A folder, hub id or built-in name.")
    ] = DEFAULT_MODEL,
    domain: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add this domain's categories. See `absacli model info`."),
    ] = None,
    aspect: Annotated[
        list[str] | None, typer.Option(metavar="TERM", help="Give the polarity of this term. Repeatable.")
    ] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Default: the model's own.")
    ] = None,
    output: streams.Output = None,
    from_: streams.From = None,
    to: streams.To = None,
    text_column: streams.TextColumn = None,
    id_column: streams.IdColumn = None,
    encoding: streams.Encoding = None,
    device: streams.Device = "auto",
    precision: Annotated[
        str | None, typer.Option(metavar="int8|fp32", help="Default: int8, or fp32 on a GPU.")
    ] = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Add each review's opinions to it, as `predictions`."""
    from absacli.runtime.predictor import Predictor
    from absacli.runtime.questions import Asker

    if text is not None and files:
        raise UsageError("--text takes the place of files", "Give one or the other.")
    predictor = Predictor(model, device=device, precision=precision)
    check = Asker(predictor.card, task, domain, aspect or ()).check
    options = {"format": from_, "encoding": encoding, "text_column": text_column, "id_column": id_column}
    with streams.reading(rejects, [*(files or ()), output], check=check, **options) as read:
        records = read(files) if text is None else text
        predicted = predictor.predict(
            records, task=task, domain=domain, aspects=aspect or (), live=text is None
        )
        streams.emit(predicted, output, to)
