"""Records with their translations, from a hub model, an endpoint or a file."""

import importlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from absacli.core.errors import DataError, Rejects, UsageError, shown
from absacli.core.languages import language
from absacli.core.record import Record, as_records
from absacli.core.translation import Pair, Translator, translated
from absacli.runtime.chunks import chunks, live_chunks

log = logging.getLogger(__name__)

ATTEMPTS = 3
BATCH = 64

type Records = Iterable[Mapping[str, Any]]


def open_translator(
    name: str,
    lang: str | None,
    source_lang: str | None = None,
    model: str | None = None,
    concurrency: int = 4,
    timeout: float = 120,
    device: str = "auto",
) -> Translator:
    """`name` is an endpoint's URL, or a hub id or folder of a translation model."""
    if not lang:
        raise UsageError("a translator needs the language to translate into", "Give --lang, as in --lang de.")
    if name.startswith(("http://", "https://")):
        from absacli.runtime.endpoint import Endpoint
        from absacli.runtime.endpoint_translator import EndpointTranslator

        return EndpointTranslator(target=language(lang), endpoint=Endpoint(name, model, concurrency, timeout))
    languages = language(lang), language(source_lang) if source_lang else None
    translator: Translator = importlib.import_module("absacli.models.translator").HubTranslator(
        name, *languages, device
    )
    return translator


def machine_pairs(
    records: Records, translator: Translator, set_aside: Rejects, live: bool = False
) -> Iterator[Pair]:
    for chunk in (live_chunks if live else chunks)(as_records(records)):
        for start in range(0, len(chunk), BATCH):
            yield from _batch(chunk[start : start + BATCH], translator, set_aside)


def _batch(records: list[Record], translator: Translator, set_aside: Rejects) -> Iterator[Pair]:
    done = {place: record for place, record in enumerate(records) if not record["text"].strip()}
    faults: dict[int, DataError] = {}
    for attempt in range(ATTEMPTS):
        if not (waiting := [place for place in range(len(records)) if place not in done]):
            break
        for place, proposal in zip(
            waiting, translator.propose([records[p] for p in waiting], attempt), strict=True
        ):
            try:
                done[place] = translated(records[place], proposal)
            except DataError as error:
                faults[place] = error
    for place, record in enumerate(records):
        if place in done:
            yield record, dict(done[place])
        else:
            set_aside(DataError(faults[place].cause, where=f"record {shown(record['id'])}"), record)


def translations(
    records: Records,
    *,
    translator: str | None = None,
    parallel: Records | None = None,
    lang: str | None = None,
    pair_by: str | None = None,
    rejects: Rejects | None = None,
    live: bool = False,
    **options: Any,
) -> Iterator[Pair]:
    """Each record with its translation, in which every term is a span of the text.

    A record for which that fails is counted and left out, and goes to `rejects` if that is given.
    `options` are those of `open_translator`.
    """
    if (translator is None) == (parallel is None):
        raise UsageError("give one of --translator and --parallel")
    failed, first = 0, ""

    def set_aside(error: DataError, record: object) -> None:
        nonlocal failed, first
        failed, first = failed + 1, first or f"{error.where}: {error.cause}"
        if rejects:
            rejects(error, record)

    if translator is not None:
        pairs = machine_pairs(records, open_translator(translator, lang, **options), set_aside, live)
    else:
        from absacli.data.parallel import paired

        sides = list(as_records(records)), list(as_records(parallel or ()))
        pairs = paired(*sides, pair_by, set_aside, allow_gaps=rejects is not None)
    done = 0
    for source, translation in pairs:
        done += 1
        yield source, translation | {"lang": lang} if lang else translation
    if failed:
        log.warning("set aside %d of %d records; the first is %s", failed, done + failed, first)
