from typing import Annotated

import typer

from absacli.cli import streams
from absacli.cli.terminal import progress_bar
from absacli.training.settings import DEFAULT_BACKBONE, Settings


def train(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="The model folder to write.")
    ],
    files: streams.Files = None,
    method: Annotated[str, typer.Option("--method", metavar="METHOD", help="The method.")] = Settings.method,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="TASK", help="Default: the fullest that the labels support."),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"A hub id or folder. Default: {DEFAULT_BACKBONE}.")
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Go on from this model: a folder, hub id or built-in name."),
    ] = None,
    dev: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Records to choose the epoch and thresholds on. Default: a tenth."),
    ] = None,
    lora: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="RANK", help="Train an adapter; 0 trains the encoder. Default: 0, or --init's."
        ),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="Default: 10, and up to 30 for a small set.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            "--learning-rate",
            "--lr",
            min=1e-12,
            help="The encoder's peak rate. Default: 4e-5, or 6e-4 with --lora.",
        ),
    ] = None,
    batch_size: Annotated[
        int, typer.Option(min=1, help="Sentences a step, on average.")
    ] = Settings.batch_size,
    patience: Annotated[
        int, typer.Option(min=0, help="Stop after this many late epochs without a gain; 0 never stops.")
    ] = Settings.patience,
    one_per: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Each epoch, draw one of the records that share it. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The random seed.")] = Settings.seed,
    device: streams.Device = Settings.device,
    from_: streams.From = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Train a model on labelled records.

    A killed run goes on from its checkpoint when you repeat the command.
    """
    inputs = [*(files or ()), *(dev or ())]
    with streams.reading(
        rejects, [*inputs, output], encoding=encoding, task=task, default_format="jsonl"
    ) as read:
        records, dev_records = list(read(files, format=from_)), list(read(dev)) if dev else None

    from absacli.training.run import train

    with progress_bar() as progress:
        train(
            records,
            output,
            dev=dev_records,
            progress=progress,
            method=method,
            task=task,
            backbone=backbone,
            init=init,
            lora=lora,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            patience=patience,
            one_per=tuple(one_per or ()),
            seed=seed,
            device=device,
        )
