from typing import Annotated

import typer

from absacli.cli import generation, streams


def constrain(
    files: streams.Files = None,
    schema: generation.SchemaSource = None,
    categories: generation.Categories = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Default: the schema's, else each answer's.")
    ] = None,
    domain: Annotated[
        str | None, typer.Option(metavar="NAME", help="Allow only this domain's categories.")
    ] = None,
    emit: Annotated[
        bool, typer.Option("--emit", help="Print the JSON Schema for an outside server instead.")
    ] = False,
    output: streams.Output = None,
    from_: streams.From = None,
    to: streams.To = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Turn any generator's `generated` text into valid `predictions`.

    A near-miss term is snapped to the text and a near-miss label to the schema. What can't be saved is
    dropped. Each change is noted in `repairs`.
    """
    from absacli.formats.jsonl import write
    from absacli.formats.output import open_output
    from absacli.runtime.constraining import Constrainer

    constrainer = Constrainer(schema, categories=generation.listed(categories), task=task, domain=domain)
    if emit:
        with streams.until_closed(), open_output(output) as out:
            write([constrainer.json_schema()], out)
        return
    others = [*(files or ()), schema, output]
    with streams.reading(rejects, others, format=from_, encoding=encoding, default_format="jsonl") as read:
        streams.emit(constrainer.constrain(read(files, check=constrainer.check)), output, to)
