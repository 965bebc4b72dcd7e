from collections.abc import Callable, Iterable, Iterator
from typing import Annotated

import typer

from absacli.cli import generation, process, streams
from absacli.cli.streams import Record

augment = typer.Typer(no_args_is_help=True, help="Make more training records.")

type Pairs = Iterable[tuple[Record, Record]]


def _command(make: Callable[[Pairs], Iterator[Record]]) -> Callable[..., None]:
    """Both commands get their translations the same way, and differ in what they `make` of them."""

    def run(
        files: streams.Files = None,
        translator: Annotated[
            str | None,
            typer.Option(metavar="MODEL|URL", help="A hub model, or an OpenAI-compatible endpoint."),
        ] = None,
        parallel: Annotated[
            str | None, typer.Option(metavar="FILE", help="Ready translations with their labels.")
        ] = None,
        lang: Annotated[
            str | None, typer.Option(metavar="CODE", help="The language to translate into.")
        ] = None,
        source_lang: Annotated[
            str | None, typer.Option(metavar="CODE", help="Default: each record's `lang`, or en.")
        ] = None,
        pair_by: Annotated[
            str | None, typer.Option(metavar="id|row", help="Default: id, or row if no id is shared.")
        ] = None,
        model: Annotated[
            str | None, typer.Option(metavar="NAME", help="The endpoint's model, if it has several.")
        ] = None,
        concurrency: generation.Concurrency = 4,
        timeout: generation.Timeout = 120,
        device: streams.Device = "auto",
        threads: process.Threads = None,
        output: streams.Output = None,
        from_: streams.From = None,
        encoding: streams.Encoding = None,
        rejects: streams.RejectsFile = None,
    ) -> None:
        from absacli.runtime.translating import translations

        with streams.reading(rejects, [*(files or ()), parallel, output], encoding=encoding) as read:
            pairs = translations(
                read(files, format=from_),
                translator=translator,
                parallel=read([parallel]) if parallel else None,
                lang=lang,
                pair_by=pair_by,
                rejects=read.rejects,
                live=True,
                source_lang=source_lang,
                model=model,
                concurrency=concurrency,
                timeout=timeout,
                device=device,
            )
            streams.emit(make(pairs), output)

    return run


def _code_switch(pairs: Pairs) -> Iterator[Record]:
    from absacli.data.code_switch import code_switch

    return code_switch(pairs)


augment.command("translate", help="Translate texts and terms together, so that each term stays a span.")(
    _command(lambda pairs: (translation for _, translation in pairs))
)
augment.command("code-switch", help="Each record, its translation, and each with the other's terms.")(
    _command(_code_switch)
)


@augment.command()
def reorder(
    files: streams.Files = None,
    order: Annotated[
        list[str] | None, typer.Option(metavar="LETTERS", help="As in CAP. Repeatable. Default: every order.")
    ] = None,
    task: streams.TaskName = None,
    output: streams.Output = None,
    from_: streams.From = None,
    to: streams.To = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """A copy of each record for each order of its elements, for `--to pairs` and seq2seq."""
    from absacli.data.reorder import reorder

    with streams.reading(rejects, [*(files or ()), output], format=from_, encoding=encoding) as read:
        streams.emit(reorder(read(files), task=task, orders=order or ()), output, to)
