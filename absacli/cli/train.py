from typing import Annotated

import typer

from absacli.cli import generation, process, streams
from absacli.cli.terminal import progress_bar
from absacli.training.settings import Settings


def train(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="The model folder to write.")
    ],
    files: streams.Files = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method",
            metavar="METHOD",
            help="span (the default), classifier, hier-gcn, va, seq2seq, dlo, mvp or llm.",
        ),
    ] = None,
    task: streams.TaskName = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A hub id or folder. Default: XLM-R base, or the one in the method's paper."
        ),
    ] = None,
    layers: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Keep an encoder's lowest N. Default: 10 for span on XLM-R base, else all.",
        ),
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
            min=0,
            metavar="RANK",
            help="Train an adapter; 0 trains the whole network. Default: by method and backbone.",
        ),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: 4 to 30 for span, else the paper's.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            "--learning-rate",
            "--lr",
            min=1e-12,
            metavar="RATE",
            help="The backbone's peak rate. Default: by method and backbone.",
        ),
    ] = None,
    batch_size: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Sentences a step, on average. Default: 16; 8 for hier-gcn."),
    ] = None,
    patience: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Stop after this many late epochs without a gain; 0 never stops. Default: 5; 3 for va.",
        ),
    ] = None,
    refit: Annotated[
        bool,
        typer.Option(
            "--refit", help="Choose the epochs on dev, then train afresh on train and dev together."
        ),
    ] = False,
    one_per: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Each epoch, draw one of the records that share it. Repeatable."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, metavar="N", help="The random seed.")
    ] = Settings.seed,
    linearizer: generation.Linearizer = None,
    order: generation.Order = None,
    views: Annotated[
        int, typer.Option(min=1, metavar="N", help="The orders that dlo and mvp keep.")
    ] = Settings.views,
    prompt: generation.Prompts = None,
    quantize: Annotated[
        bool | None, typer.Option(help="Hold an LLM in 4 bits (QLoRA). Default: on a GPU with bitsandbytes.")
    ] = None,
    lang: streams.DefaultLang = None,
    device: streams.Device = Settings.device,
    threads: process.Threads = None,
    from_: streams.From = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Train a model on labelled records.

    A killed run goes on from its checkpoint when you repeat the command.
    """
    inputs = [*(files or ()), *(dev or ())]
    with streams.reading(
        rejects,
        [*inputs, output],
        encoding=encoding,
        task=task,
        default_format="jsonl",
        check=streams.with_lang(lang),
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
            layers=layers,
            init=init,
            lora=lora,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            patience=patience,
            refit=refit,
            one_per=tuple(one_per or ()),
            seed=seed,
            device=device,
            linearizer=linearizer,
            order=order,
            views=views,
            prompts=generation.templates(prompt) or None,
            quantize=quantize,
        )
