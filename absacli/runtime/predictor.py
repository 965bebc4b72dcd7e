"""A loaded model, which turns a stream of records into a stream of predicted ones."""

import importlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property
from typing import Any

from absacli.core.errors import AbsaError, UsageError, first_line, unknown
from absacli.core.record import Record, as_records
from absacli.runtime.catalog import find_model
from absacli.runtime.chunks import chunks, live_chunks
from absacli.runtime.compiled import ensure_compiled
from absacli.runtime.engine import Engine
from absacli.runtime.folder import TOKENIZER, read_card
from absacli.runtime.hardware import has_gpu, usable_cores
from absacli.runtime.names import DEFAULT_MODEL
from absacli.runtime.questions import Asker
from absacli.runtime.span_reader import SpanReader
from absacli.runtime.windows import Windower

log = logging.getLogger(__name__)

PRECISIONS = ("int8", "fp32")


class Predictor:
    """`model` is a folder, a built-in name or a hub id. Its weights are loaded when they are first needed.

    It runs in int8 on the processor, or in fp32 through torch on a GPU if there is one.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: str = "auto",
        precision: str | None = None,
    ) -> None:
        if precision not in (None, *PRECISIONS):
            raise unknown("precision", str(precision), PRECISIONS)
        if precision == "int8" and device not in ("auto", "cpu"):
            raise UsageError("int8 runs on the processor only", "Leave out --device or --precision.")
        self.folder = find_model(model)
        self.card = read_card(self.folder)
        on_processor = device == "cpu" or (device == "auto" and not has_gpu())
        self.device, self.precision = device, precision or ("int8" if on_processor else "fp32")

    def predict(
        self,
        records: Iterable[str | Mapping[str, Any]],
        *,
        task: str | None = None,
        domain: str | None = None,
        aspects: Sequence[str] = (),
        live: bool = False,
    ) -> Iterator[Record]:
        """Each text or record, in order, as a new record with `predictions`.

        With `live`, another thread reads `records`, so that a slow source gets each answer at once.
        """
        asker = Asker(self.card, task, domain, aspects)
        if domain and not self.card.schema.named_domains:
            log.info("this model was trained without domains, so the domain changes nothing")
        return self._stream((live_chunks if live else chunks)(as_records(records, asker.check)), asker)

    def _stream(self, stream: Iterator[list[Record]], asker: Asker) -> Iterator[Record]:
        """One chunk is tokenised and queued while the one before it runs, so that no core waits."""
        engine, _ = self._parts
        reader = SpanReader(engine, self.card.schema, self.card.cutoffs)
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
                finished, running = running, self._start(chunk, asker, reader, pool)
                yield from finished
            yield from running
        finally:
            pool.shutdown(cancel_futures=True)

    def _start(
        self, chunk: list[Record], asker: Asker, reader: SpanReader, pool: Executor
    ) -> Iterator[Record]:
        questions = [asker.ask(record, self._parts[1]) for record in chunk]
        readings = reader.start([question.job for question in questions], pool)
        return (
            question.record | {"predictions": question.answer(reading, self.card)}
            for question, reading in zip(questions, readings, strict=True)
        )

    @cached_property
    def _parts(self) -> tuple[Engine, Windower]:
        if self.precision == "fp32":
            method = importlib.import_module(f"absacli.models.{self.card.method}")
            parts: tuple[Engine, Windower] = method.open_engine(self.folder, self.device)
            return parts
        compiled = ensure_compiled(self.folder, self.card)
        from absacli.runtime.onnx_engine import OnnxEngine

        try:
            with ThreadPoolExecutor(1) as helper:
                engine = helper.submit(OnnxEngine, compiled, usable_cores())
                windower = Windower.from_file(compiled / TOKENIZER, self.card.framing)
                return engine.result(), windower
        except Exception as error:  # neither library has an error class of its own to catch
            cause = f"the compiled model can't be loaded ({first_line(error)})"
            raise AbsaError(cause, "Run `absacli model prepare --force`.", str(compiled)) from None
