import logging
from typing import Annotated, Any

import typer

from absacli.cli import process, streams
from absacli.runtime.names import DEFAULT_MODEL, EMBEDDER, MODEL_VARIABLE

log = logging.getLogger(__name__)

model = typer.Typer(no_args_is_help=True, help="See models, and prepare one for offline use.")

Name = Annotated[
    str, typer.Argument(metavar="MODEL", envvar=MODEL_VARIABLE, help="A folder, hub id or built-in name.")
]


@model.command("list")
def list_models(output: streams.Output = None) -> None:
    """List the built-in models."""
    from absacli.runtime.catalog import BUILTIN, builtin_names

    fields = ("name", "task", "backbone", "domains", "prepared")
    described = (_describe(str(BUILTIN / name)) | {"name": name} for name in builtin_names())
    streams.emit_rows([{field: each[field] for field in fields} for each in described], output)


@model.command()
def info(name: Name = DEFAULT_MODEL, output: streams.Output = None, plot: streams.Plot = None) -> None:
    """Show a model's tasks, labels, training settings and dev scores. --plot draws its training curve."""
    if plot:
        from absacli.evaluation.plots import plot_training
        from absacli.runtime.catalog import find_model
        from absacli.runtime.folder import read_log

        with streams.plot_file(plot) as picture:
            plot_training(read_log(find_model(name)), *picture)
    streams.emit_rows([_describe(name)], output)


@model.command()
def prepare(
    name: Name = DEFAULT_MODEL,
    force: Annotated[bool, typer.Option("--force", help="Compile it even if the cache has it.")] = False,
    threads: process.Threads = None,
) -> None:
    """Download and compile a model, so that `predict` needs no network.

    The name `embedder` stands for the model behind --categories and summarize's groups of terms.
    """
    from absacli.runtime.cache import is_sound
    from absacli.runtime.catalog import find_model
    from absacli.runtime.compiled import compiled_folder
    from absacli.runtime.embedder import embedder_folder
    from absacli.runtime.folder import read_card

    if name == EMBEDDER:
        target = embedder_folder()
    else:
        card = read_card(folder := find_model(name))
        if card.generates:  # it runs in torch, and needs only its files
            from absacli.models.generator_files import base_folder

            log.info("the model is ready in %s", base_folder(card, folder))
            return
        name, target = str(folder.resolve()), compiled_folder(card)
    if force or not is_sound(target, thorough=True):
        log.info("the cached model is damaged" if target.exists() and not force else "preparing the model")
        from absacli.training.export import prepare

        prepare(name, force)
    log.info("the model is ready in %s", target)


def _describe(name: str) -> dict[str, Any]:
    from dataclasses import asdict

    from absacli.runtime.cache import is_sound
    from absacli.runtime.catalog import find_model
    from absacli.runtime.compiled import compiled_folder
    from absacli.runtime.folder import read_card

    folder = find_model(name)
    card = read_card(folder)
    schema = card.schema
    return {
        "name": name,
        "folder": str(folder),
        "format_version": card.format_version,
        "method": card.method,
        "task": card.task,
        "tasks": [task.name for task in card.tasks],
        "backbone": card.backbone,
        **({} if card.generates else {"prepared": is_sound(compiled_folder(card))}),
        "domains": schema.named_domains,
        "categories": {
            domain or "(no domain)": sorted(schema.categories[index] for index in indexes)
            for domain, indexes in schema.domains.items()
            if indexes
        },
        **(asdict(card.generation) if card.generates else {"thresholds": asdict(card.cutoffs)}),
        "training": card.training,
        "dev": card.dev,
    }
