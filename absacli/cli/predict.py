import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from absacli.cli import generation, process, streams
from absacli.core.errors import UsageError, unknown
from absacli.runtime.names import DEFAULT_MODEL, MODEL_VARIABLE

if TYPE_CHECKING:
    from absacli.runtime.predictor import BasePredictor


def predict(
    files: streams.Files = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", "-t", metavar="TEXT", help="Instead of files. Repeatable.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", metavar="MODEL", help="A folder, a hub id, or built in: default or fast."
        ),
    ] = None,
    domain: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add this domain's categories. See `absacli model info`."),
    ] = None,
    categories: generation.Categories = None,
    aspect: Annotated[
        list[str] | None, typer.Option(metavar="TERM", help="Give the polarity of this term. Repeatable.")
    ] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Default: the model's own.")
    ] = None,
    lang: streams.DefaultLang = None,
    output: streams.Output = None,
    resume: Annotated[
        bool,
        typer.Option("--resume", help="Keep finished records beside the output, and do only what is left."),
    ] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS|local", help="Predict on a Ray cluster.")
    ] = None,
    threads: process.Threads = None,
    from_: streams.From = None,
    to: streams.To = None,
    text_column: streams.TextColumn = None,
    id_column: streams.IdColumn = None,
    encoding: streams.Encoding = None,
    device: streams.Device = "auto",
    precision: Annotated[
        str | None, typer.Option(metavar="NAME", help="int8 or fp32; for a generator, fp32 or bf16.")
    ] = None,
    rejects: streams.RejectsFile = None,
    decoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="A generator's: exact (the default), bag or free.")
    ] = None,
    beams: Annotated[
        int | None, typer.Option(metavar="N", help="A generator's. Default: 1, or 5 for dlo.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="Of a generated answer. Default: 512.")
    ] = None,
    method: Annotated[
        str | None, typer.Option("--method", metavar="llm", help="Prompt the chat model that --model names.")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Prompt an OpenAI-compatible server.")
    ] = None,
    schema: generation.SchemaSource = None,
    examples: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled records to show in the prompt.")
    ] = None,
    shots: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="How many of them. Default: the first 10.")
    ] = None,
    prompt: generation.Prompts = None,
    concurrency: generation.Concurrency = 4,
    timeout: generation.Timeout = 120,
) -> None:
    """Add each review's opinions to it, as `predictions`."""
    from absacli.runtime.questions import Asker

    if text is not None and files:
        raise UsageError("--text takes the place of files", "Give one or the other.")
    if text is not None and resume:
        raise UsageError("--resume is for files and standard input", "Leave it out with --text.")
    if method not in (None, "llm"):
        raise unknown("method to prompt with; a trained model knows its own:", str(method), ["llm"])
    running = {
        "device": device,
        "precision": precision,
        "decoding": decoding,
        "beams": beams,
        "max_tokens": max_tokens,
    }
    prompting = {
        **{"schema": schema, "categories": generation.listed(categories), "examples": examples},
        **{"shots": shots, "prompts": generation.templates(prompt)},
    }
    model, endpoint = _with_environment(model, endpoint)
    server = {"endpoint": endpoint, "concurrency": concurrency, "timeout": timeout}
    predictor = _predictor(model, bool(method or endpoint), running, prompting, server, cluster, threads)
    card = predictor.card_for(task, domain, aspect or ())
    check = streams.with_lang(lang, Asker(card, task, domain, aspect or (), predictor.own_categories).check)
    options = {"format": from_, "encoding": encoding, "text_column": text_column, "id_column": id_column}

    def work(records: Iterable[streams.Record]) -> Iterator[streams.Record]:
        live = not (text or cluster)
        return predictor.predict(records, task=task, domain=domain, aspects=aspect or (), live=live)

    journal = None
    with ExitStack() as stack:
        if resume:
            from importlib.metadata import version

            from absacli.cli.resuming import resuming
            from absacli.formats.journal import journaled

            job = (version("absacli"), predictor.identity(), card, task, domain, aspect, lang)
            if not (
                journal := stack.enter_context(resuming(output, rejects, files or (), job, (options, to)))
            ):
                return
        others = [*(files or ()), schema, categories, examples, output]
        read = stack.enter_context(streams.reading(rejects, others, check=check, **options))
        given = ({"text": each} | ({"lang": lang} if lang else {}) for each in text or ())
        records = given if text else read(files)
        if journal:
            streams.emit(journaled(journal, records, work), output, to)
        else:
            streams.emit(streams.rescued(work(records), output) if endpoint else work(records), output, to)


def _with_environment(model: str | None, endpoint: str | None) -> tuple[str | None, str | None]:
    """A variable yields to an option, so a model on this machine never sends reviews to a server."""
    from absacli.runtime.catalog import builtin_names

    def is_here(name: str | None) -> bool:
        return bool(name and (name in builtin_names() or Path(name).is_dir()))

    usual = os.environ.get(MODEL_VARIABLE)
    model = model or (None if endpoint and is_here(usual) else usual)
    return model, endpoint or (None if is_here(model) else os.environ.get("ABSACLI_ENDPOINT"))


def _predictor(
    model: str | None,
    prompts: bool,
    running: dict[str, Any],
    prompting: dict[str, Any],
    server: dict[str, Any],
    cluster: str | None,
    threads: int | None,
) -> BasePredictor:
    from absacli.runtime.folder import CARD
    from absacli.runtime.predictor import Predictor

    if prompts and (server["endpoint"] or not (model and Path(model, CARD).exists())):
        from absacli.runtime.prompter import Prompter

        if cluster:
            raise UsageError("--cluster runs trained models, not prompted ones", "Leave it out.")
        return Prompter(model, **running, **prompting, **server)
    running = running | {"categories": prompting.pop("categories") or None}
    if given := [name for name, value in prompting.items() if value]:
        raise UsageError(
            f"--{given[0].replace('prompts', 'prompt')} is for a prompted model",
            "Give a chat model with --method llm, or an --endpoint.",
        )
    if cluster:
        from absacli.runtime.cluster import ClusterPredictor

        return ClusterPredictor(cluster, model or DEFAULT_MODEL, threads=threads, **running)
    return Predictor(model or DEFAULT_MODEL, threads=threads, **running)
