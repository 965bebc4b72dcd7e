"""Predicting with an encoder, in int8 without torch or in fp32 with it."""

import importlib
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from absacli.core.errors import AbsaError, first_line
from absacli.core.record import Record, with_predictions
from absacli.runtime.compiled import ensure_compiled
from absacli.runtime.engine import Engine
from absacli.runtime.folder import Card
from absacli.runtime.hardware import usable_cores
from absacli.runtime.lazy_tokenizer import LazyTokenizer
from absacli.runtime.paper_readers import ClassifierReader, HierGcnReader, VaReader
from absacli.runtime.questions import Asker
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
    compiled = ensure_compiled(folder, card)
    from absacli.runtime.onnx_engine import OnnxEngine

    try:
        with ThreadPoolExecutor(1) as helper:
            engine = helper.submit(OnnxEngine, compiled, threads or usable_cores())
            windower = Windower(LazyTokenizer(compiled), card.framing)
            return engine.result(), windower
    except Exception as error:  # neither library has an error class of its own to catch
        cause = f"the compiled model can't be loaded ({first_line(error)})"
        raise AbsaError(cause, "Run `absacli model prepare --force`.", str(compiled)) from None


def predicted(
    stream: Iterator[list[Record]], card: Card, asker: Asker, engine: Engine, windower: Windower
) -> Iterator[Record]:
    """One chunk is tokenised and queued while the one before it runs, so that no core waits."""
    reader = READERS[card.method](engine, card)

    def start(chunk: list[Record], pool: Executor) -> Iterator[Record]:
        questions = [asker.ask(record, windower) for record in chunk]
        readings = reader.start([question.job for question in questions], pool)
        return (
            with_predictions(question.record, question.answer(reading, card))
            for question, reading in zip(questions, readings, strict=True)
        )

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
