from typing import TYPE_CHECKING, Annotated, Any

import typer

from absacli.cli import generation, streams
from absacli.core.errors import UsageError, unknown
from absacli.runtime.names import DEFAULT_MODEL

if TYPE_CHECKING:
    from absacli.runtime.predictor import BasePredictor


def predict(
    files: streams.Files = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", "-t", metavar="TEXT", help="Instead of files. Repeatable.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="MODEL", help="A folder, hub id or built-in name.")
    ] = None,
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
    lang: streams.DefaultLang = None,
    output: streams.Output = None,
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
    beams: Annotated[int | None, typer.Option(help="A generator's. Default: 1, or 5 for dlo.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Of a generated answer. Default: 512.")] = None,
    method: Annotated[
        str | None, typer.Option("--method", metavar="llm", help="Prompt the chat model that --model names.")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Prompt an OpenAI-compatible server.")
    ] = None,
    schema: generation.SchemaSource = None,
    categories: generation.Categories = None,
    examples: Annotated[
        str | None, typer.Option(metavar="FILE", help="Labelled records to show in the prompt.")
    ] = None,
    shots: Annotated[int | None, typer.Option(min=0, help="How many of them. Default: the first 10.")] = None,
    prompt: generation.Prompts = None,
    concurrency: generation.Concurrency = 4,
    timeout: generation.Timeout = 120,
) -> None:
    """Add each review's opinions to it, as `predictions`."""
    from absacli.runtime.questions import Asker

    if text is not None and files:
        raise UsageError("--text takes the place of files", "Give one or the other.")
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
    server = {"endpoint": endpoint, "concurrency": concurrency, "timeout": timeout}
    predictor = _predictor(model, bool(method or endpoint), running, prompting, server)
    asker = Asker(predictor.card_for(task, domain, aspect or ()), task, domain, aspect or ())
    check = streams.with_lang(lang, asker.check)
    options = {"format": from_, "encoding": encoding, "text_column": text_column, "id_column": id_column}
    with streams.reading(rejects, [*(files or ()), schema, examples, output], check=check, **options) as read:
        given = ({"text": each} | ({"lang": lang} if lang else {}) for each in text or ())
        predicted = predictor.predict(
            given if text else read(files), task=task, domain=domain, aspects=aspect or (), live=not text
        )
        streams.emit(streams.rescued(predicted, output) if endpoint else predicted, output, to)


def _predictor(
    model: str | None,
    prompts: bool,
    running: dict[str, Any],
    prompting: dict[str, Any],
    server: dict[str, Any],
) -> BasePredictor:
    from pathlib import Path

    from absacli.runtime.folder import CARD
    from absacli.runtime.predictor import Predictor

    if prompts and (server["endpoint"] or not (model and Path(model, CARD).exists())):
        from absacli.runtime.prompter import Prompter

        return Prompter(model, **running, **prompting, **server)
    if given := [name for name, value in prompting.items() if value]:
        raise UsageError(
            f"--{given[0].replace('prompts', 'prompt')} is for a prompted model",
            "Give a chat model with --method llm, or an --endpoint.",
        )
    return Predictor(model or DEFAULT_MODEL, **running)
