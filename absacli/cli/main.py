"""The `absacli` command: its subcommands, and how each way of failing ends."""

import sys
from typing import Annotated

import typer

from absacli.cli.augment import augment
from absacli.cli.balance import balance
from absacli.cli.constrain import constrain
from absacli.cli.convert import convert
from absacli.cli.errors import errors
from absacli.cli.model import model
from absacli.cli.predict import predict
from absacli.cli.process import set_verbosity, whole_process
from absacli.cli.score import score
from absacli.cli.summarize import summarize
from absacli.cli.terminal import abandon_stdout, say
from absacli.cli.train import train
from absacli.core.errors import AbsaError

# Plain help: rich's version takes longer to import than most commands take to run.
app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False, no_args_is_help=True
)
for command in (convert, balance, train, predict, constrain, score, errors, summarize):
    app.command()(command)
app.add_typer(augment, name="augment")
app.add_typer(model, name="model")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"absacli {version('absacli')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", "-v", envvar="ABSACLI_VERBOSE", help="Report progress even without a terminal."
        ),
    ] = False,
) -> None:
    """Aspect-based sentiment analysis in any language: what a review praises or faults."""
    set_verbosity(verbose)


@whole_process()
def main() -> None:
    try:
        app(prog_name="absacli")
    except AbsaError as error:
        say(str(error))
        sys.exit(error.exit_status)
    except UnicodeEncodeError:
        say("an argument has bytes that are not valid UTF-8. Give it in UTF-8.")
        sys.exit(2)
    except OSError as error:  # a full disk, say
        say(f"{error.filename or 'input or output failed'}: {error.strerror or error}")
        abandon_stdout()
        sys.exit(1)
