from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from absacli.cli import generation, streams
from absacli.cli.terminal import say
from absacli.core.errors import UsageError, shown
from absacli.core.record import OPINION_LISTS, Record, project
from absacli.core.tasks import Task, get_task


def convert(
    files: streams.Files = None,
    output: streams.Output = None,
    from_: streams.From = None,
    to: streams.To = None,
    lang: Annotated[str | None, typer.Option(metavar="CODE", help="Set each record's language.")] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="Keep this task's elements.")
    ] = None,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Set a field. Repeatable.")
    ] = None,
    sentences: Annotated[bool, typer.Option("--sentences", help="Make a record of each sentence.")] = False,
    linearizer: generation.Linearizer = None,
    order: generation.Order = None,
    text_column: streams.TextColumn = None,
    id_column: streams.IdColumn = None,
    encoding: streams.Encoding = None,
    rejects: streams.RejectsFile = None,
) -> None:
    """Turn files of reviews into records, and back.

    Formats: jsonl, text, csv, tsv, xlsx, parquet, semeval, semeval14, tuples, aste, acos, labels, dimabsa,
    pyabsa, setfit, label-studio, label-studio-config, pairs.
    """
    is_pairs = (to or "").lower() == "pairs"
    if (linearizer or order) and not is_pairs:
        raise UsageError("--linearizer and --order are for --to pairs", "Add it, or leave them out.")
    form = {"task": task, "linearizer": linearizer, "order": order} if is_pairs else {}
    fields = dict(map(_field, set_ or ())) | ({"lang": lang} if lang else {})
    options = {"format": from_, "encoding": encoding, "text_column": text_column, "id_column": id_column}
    with streams.reading(rejects, [*(files or ()), output], task=task, **options) as read:
        records = read(files)
        if fields:
            records = (record | fields for record in records)
        if task:
            records = _projected(records, get_task(task))
        if sentences:
            records = _split(records)
        streams.emit(records, output, to, plain_txt=True, **{k: v for k, v in form.items() if v})


def _field(setting: str) -> tuple[str, str]:
    field, equals, value = setting.partition("=")
    if not (field and equals) or field in ("text", *OPINION_LISTS):
        raise UsageError(f"can't --set {shown(setting)}", "Write FIELD=VALUE, for a field of your own.")
    return field, value


def _projected(records: Iterable[Record], task: Task) -> Iterator[Record]:
    lacking = 0
    for record in records:
        for key in OPINION_LISTS:
            if opinions := record.get(key):
                record[key] = project(opinions, task)
                lacking += len(opinions) - len(record[key])
                if not record[key]:  # it has opinions, only not annotated for this task
                    del record[key]
        yield record
    if lacking:
        say(f"left out {lacking:,} opinions that lack an element of {task.name}")


def _split(records: Iterable[Record]) -> Iterator[Record]:
    from absacli.core.sentences import split_record

    whole = 0
    for record in records:
        pieces = split_record(record)
        whole += pieces is None
        yield from pieces or [record | {"review_id": record.get("review_id", record["id"]), "offset": 0}]
    if whole:
        say(f"kept {whole:,} records whole: they have an opinion that lies in no single sentence")
