"""Predicting with an encoder, in int8 without torch or in fp32 with it."""

import importlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from absacli.core.readings import Reading
from absacli.core.record import Opinion, Record, with_predictions
from absacli.runtime.categorizing import Categorizer
from absacli.runtime.compiled import ensure_compiled, opened
from absacli.runtime.engine import Engine
from absacli.runtime.folder import Card
from absacli.runtime.paper_readers import ClassifierReader, HierGcnReader, VaReader
from absacli.runtime.questions import Asker, Question
from absacli.runtime.reader import Reader
from absacli.runtime.span_reader import SpanReader
from absacli.runtime.windows import Windower

READERS: dict[str, type[Reader]] = {
    "span": SpanReader,
    "classifier": ClassifierReader,
    "hier-gcn": HierGcnReader,
    "va": VaReader,
}


def open_parts(
    folder: Path, card: Card, device: str, precision: str, threads: int | None
) -> tuple[Engine, Windower]:
    if precision == "fp32":
        parts: tuple[Engine, Windower] = importlib.import_module("absacli.models.encoder_model").open_engine(
            folder, device
        )
        return parts
    engine, tokenizer = opened(ensure_compiled(folder, card), threads)
    return engine, Windower(tokenizer, card.framing)


def predicted(
    stream: Iterator[list[Record]],
    card: Card,
    asker: Asker,
    engine: Engine,
    windower: Windower,
    categorizer: Categorizer | None,
) -> Iterator[Record]:
    """One chunk is tokenised and queued while the one before it runs, so that no core waits."""
    reader = READERS[card.method](engine, card)

    def start(chunk: list[Record], pool: Executor) -> Iterator[Record]:
        questions = [asker.ask(record, windower) for record in chunk]
        readings = reader.start([question.job for question in questions], pool)
        return finish(questions, readings)

    def finish(questions: list[Question], readings: Iterator[Reading]) -> Iterator[Record]:
        answers: Iterable[list[Opinion]] = (
            question.answer(reading, card) for question, reading in zip(questions, readings, strict=True)
        )
        if categorizer:
            answers = list(answers)
            categorizer.categorize(answers, None if asker.task.given_terms else asker.wanted.elements)
        for question, opinions in zip(questions, answers, strict=True):
            yield with_predictions(question.record, opinions)

    pool = ThreadPoolExecutor(engine.threads)
    running: Iterator[Record] = iter(())
    try:
        while True:
            try:
                chunk = next(stream)
            except StopIteration:
                break
            except Exception:  # the records before a bad one still get their answers
                yield from running
                raise
            finished, running = running, start(chunk, pool)
            yield from finished
        yield from running
    finally:
        pool.shutdown(cancel_futures=True)
