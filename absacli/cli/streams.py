"""The contract that every command keeps: its input, its output and its bad lines."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

from absacli.cli.terminal import abandon_stdout, say
from absacli.core.errors import DataError, UsageError

type Record = dict[str, Any]

Files = Annotated[
    list[str] | None,
    typer.Argument(metavar="FILE", help="Input files, gzipped or not. Default: standard input."),
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="Write here, whole or not at all, as its ending says."
    ),
]
RejectsFile = Annotated[
    str | None,
    typer.Option(
        "--rejects", metavar="FILE", help="Set bad lines aside here instead of stopping at the first."
    ),
]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help="The input's format. Default: told from the file."),
]
To = Annotated[
    str | None, typer.Option("--to", metavar="FORMAT", help="The output's format. Default: jsonl in a pipe.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The input's encoding. Default: detected.")
]
TextColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column or field with the text.")]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
DefaultLang = Annotated[
    str | None, typer.Option("--lang", metavar="CODE", help="The language of records that name none.")
]
TaskName = Annotated[
    str | None, typer.Option("--task", metavar="TASK", help="Default: the fullest that the input supports.")
]
Plot = Annotated[str | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")]
IdColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column or field with the id.")]


class Reader:
    """Reads files with a command's options. Bad lines go to the rejects file, if there is one."""

    def __init__(self, out: BinaryIO | None, options: dict[str, Any]) -> None:
        self._out, self._options, self.rejected = out, options, 0
        self.rejects = self._set_aside if out else None

    def __call__(self, files: list[str] | None, **more: Any) -> Iterator[Record]:
        from absacli.formats.reading import read

        if not files and sys.stdin and sys.stdin.isatty():
            say("reading standard input; end it with Ctrl-D")
        return read(*files or (), rejects=self.rejects, **self._options, **more)

    def _set_aside(self, error: DataError, line: object) -> None:
        from absacli.formats.jsonl import encode

        assert self._out
        self.rejected += 1
        self._out.write(encode({"where": error.where, "error": error.cause, "input": line}) + b"\n")


@contextmanager
def reading(rejects: str | None, others: Iterable[str | None], **options: Any) -> Iterator[Reader]:
    """`others` are the command's other files, which `rejects` must not overwrite."""
    from absacli.formats.output import open_output

    taken = {Path(name).resolve() for name in others if name and not Path(name).is_char_device()}
    if rejects and Path(rejects).resolve() in taken:
        raise UsageError("--rejects names a file that is also input or output", "Give it a file of its own.")
    with open_output(rejects) if rejects else nullcontext() as out:
        yield (reader := Reader(out, options))
    if reader.rejected:
        say(f"set aside {reader.rejected:,} line{'s' * (reader.rejected > 1)} in {rejects}")


def with_lang(lang: str | None, check: Callable[[Record], None] | None = None) -> Callable[[Record], None]:
    """A reader's check that first gives a record its default language."""

    def both(record: Record) -> None:
        if lang and not record.get("lang"):
            record["lang"] = lang
        if check:
            check(record)

    return both


def rescued(records: Iterable[Record], output: str | None) -> Iterator[Record]:
    """If the run fails, `output` never appears, so the records that were paid for go beside it."""
    import shutil
    import tempfile

    from absacli.formats.jsonl import encode

    if output in (None, "-") or Path(output).is_char_device() or Path(output).is_fifo():
        yield from records
        return
    with tempfile.TemporaryFile() as finished:
        count = 0
        try:
            for record in records:
                count += bool(finished.write(encode(record) + b"\n"))
                yield record
        except BaseException:
            if count:
                finished.seek(0)
                place = Path(output).absolute()
                with tempfile.NamedTemporaryFile(
                    "wb", dir=place.parent, prefix=f"{place.name}.unfinished-", suffix=".jsonl", delete=False
                ) as kept:
                    shutil.copyfileobj(finished, kept)
                say(f"kept the first {count:,} finished record{'s' * (count > 1)} in {kept.name}")
            raise


@contextmanager
def until_closed() -> Iterator[None]:
    """A reader that has had enough, such as `head`, is no failure."""
    try:
        yield
    except BrokenPipeError:
        abandon_stdout()
        raise typer.Exit from None


def for_terminal(output: str | None, to: str | None = None) -> bool:
    return output is None and to is None and sys.stdout.isatty()


@until_closed()
def emit(
    records: Iterable[Record],
    output: str | None,
    to: str | None = None,
    plain_txt: bool = False,
    view: str = "show_records",
    **options: Any,
) -> None:
    """A terminal gets `view`, a function of `views`; a pipe or a file gets data.

    Plain text holds no opinions, so only with `plain_txt` is the ending `.txt` enough to choose it.
    """
    from absacli.formats.registry import FORMATS, by_suffix

    if not plain_txt and by_suffix(output or "") == FORMATS["text"]:
        to = to or "jsonl"
    if for_terminal(output, to):
        from absacli.cli import views

        getattr(views, view)(records)
    else:
        from absacli.formats.writing import write

        write(records, output, format=to, **options)


@until_closed()
def emit_rows(rows: list[Record], output: str | None, view: str = "show_rows") -> None:
    """The same for rows that are not records, such as scores. `view` names a function of `row_views`."""
    from absacli.formats import jsonl
    from absacli.formats.output import open_output

    check_rows_output(output)
    if for_terminal(output):
        from absacli.cli import row_views

        getattr(row_views, view)(rows)
    else:
        with open_output(output) as out:
            jsonl.write(rows, out)


def check_rows_output(output: str | None) -> None:
    from absacli.formats.registry import by_suffix

    if (named := by_suffix(output or "")) and named.name not in ("jsonl", "text"):
        raise UsageError(
            f"this output can't be written as {named.name}", "End the name in .jsonl.", output or ""
        )


@contextmanager
def plot_file(name: str) -> Iterator[tuple[BinaryIO, str]]:
    """The open file and its format."""
    from absacli.formats.output import open_output

    if (format := Path(name).suffix[1:].lower()) not in ("png", "svg", "pdf"):
        raise UsageError(
            "--plot can't tell the picture's format", "End the name in .png, .svg or .pdf.", name
        )
    with open_output(name) as out:
        yield out, format
