"""The predictor on Ray Data. This process reads and writes; the workers only predict."""

import logging
import os
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import msgspec
import pyarrow

from absacli.core.errors import AbsaError, UsageError, first_line
from absacli.core.record import Record
from absacli.runtime.cache import folder_digest
from absacli.runtime.catalog import BUILTIN
from absacli.runtime.chunks import chunks
from absacli.runtime.compiled import ensure_compiled
from absacli.runtime.folder import Card
from absacli.runtime.hardware import usable_cores
from absacli.runtime.names import DEFAULT_MODEL
from absacli.runtime.predictor import Predictor
from absacli.runtime.questions import Asker

log = logging.getLogger(__name__)

BLOCK_WEIGHT = 100_000
"""About 600 sentences: enough to batch well, and few enough that the workers end together."""
BLOCKS_A_WORKER = 500
"""In one dataset. Ray Data can't read from a stream, so a long one is cut into several."""


class ClusterPredictor(Predictor):
    """`address` is a Ray cluster's, or "local" to start one. Each worker has one core, or one GPU."""

    def __init__(
        self,
        address: str,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        device: str = "auto",
        threads: int | None = None,
        **options: Any,
    ) -> None:
        if not (find_spec("ray") and find_spec("pandas")):
            raise UsageError("--cluster needs Ray Data", "Install it: pip install 'ray[data]'.")
        if device not in ("auto", "cpu", "cuda"):
            raise UsageError("Ray chooses each worker's GPU", "Use --device cuda, or cpu.")
        # Whether this machine has a GPU says nothing of the others.
        options["device"] = "cuda" if device == "cuda" else "cpu"
        super().__init__(model, threads=threads, **options)
        portable = self.folder.parent == BUILTIN or not os.access(model, os.F_OK)
        self.address = address
        self._options = options | {"categories": self.own_categories}
        self._options |= {"model": model if portable else self.folder.resolve()}

    def _stream(self, stream: Iterator[list[Record]], card: Card, asker: Asker) -> Iterator[Record]:
        failure: list[Exception] = []

        def blocks() -> Iterator[pyarrow.Table]:
            try:
                for chunk in filter(None, chunks(chain.from_iterable(stream), BLOCK_WEIGHT, BLOCK_WEIGHT)):
                    yield pyarrow.table({"records": [msgspec.json.encode(chunk)]})
            except Exception as error:  # the records before a bad one still get their answers
                failure.append(error)

        rest = blocks()
        if (first := next(rest, None)) is not None:
            if self.address == "local" and self.precision == "int8":
                ensure_compiled(self.folder, card)
            with connected(self.address, self.threads):
                yield from self._on_workers(chain([first], rest), asker)
        if failure:
            raise failure[0]

    def _on_workers(self, blocks: Iterator[pyarrow.Table], asker: Asker) -> Iterator[Record]:
        import ray

        need = "GPU" if self.device == "cuda" else "CPU"
        job = (self._options, folder_digest(self.folder), asker)
        while True:
            if not (workers := int(ray.cluster_resources().get(need, 0))):
                raise AbsaError(f"the cluster has no {need}", "Add a worker node, or change --device.")
            stored: list[Any] = list(map(ray.put, islice(blocks, BLOCKS_A_WORKER * workers)))
            if not stored:
                return
            # Ray Data restarts a worker that dies, and repeats its blocks.
            answers: Any = ray.data.from_arrow_refs(stored).map_batches(
                _Worker,
                fn_constructor_args=job,
                batch_size=None,
                batch_format="pyarrow",
                compute=ray.data.ActorPoolStrategy(size=min(workers, len(stored))),
                num_cpus=1,
                num_gpus=int(need == "GPU"),
            )
            for block in answers.iter_batches(batch_size=None, batch_format="pyarrow"):
                for answer in block.to_pylist():
                    if "failure" in answer:
                        raise AbsaError(f"on a worker: {answer['failure']}")
                    yield from msgspec.json.decode(answer["records"])


class _Worker:
    def __init__(self, options: dict[str, Any], digest: str, asker: Asker) -> None:
        self.options, self.digest, self.asker = options, digest, asker

    @cached_property
    def predictor(self) -> Predictor:
        predictor = Predictor(**self.options, threads=1)
        if folder_digest(predictor.folder) != self.digest:
            fix = "Give every node the same model."
            raise AbsaError("its copy of the model differs", fix, str(predictor.folder))
        return predictor

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        parts = map(msgspec.json.decode, block["records"].to_pylist())
        try:
            predicted = list(self.predictor._stream(parts, self.predictor.card, self.asker))
        except AbsaError as error:  # Ray would bury it in a traceback
            return pyarrow.table({"failure": [str(error)]})
        return pyarrow.table({"records": [msgspec.json.encode(predicted)]})


@contextmanager
def connected(address: str, cores: int | None = None) -> Iterator[None]:
    if address == "local":  # on loopback alone, and closed to this machine's other users
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    # Ray's core raises a false alarm about each pool of Ray Data's workers (ray-project/ray#57733).
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    cpus = (cores or usable_cores()) if address == "local" else None
    # Ray would print its notices, as of a worker that died, among the records on standard output.
    notices = patch("ray._private.worker.print_to_stdstream", _log_notice)
    with notices, _session(address, cpus):
        yield


def _log_notice(notice: dict[str, Any], ignore_prefix: bool) -> None:
    log.info("Ray: %s", " ".join(notice["lines"]))


@contextmanager
def _session(address: str, cpus: int | None) -> Iterator[None]:
    import ray

    try:
        # Ray would try a dead address for many minutes, deaf to signals.
        if head := ray._private.services.canonicalize_bootstrap_address(address):
            place = urlsplit(f"//{head}")
            socket.create_connection((place.hostname, place.port or 0), timeout=10).close()
        # Even with the dashboard and usage reports off, that server asks the clouds' metadata addresses.
        with patch("ray._private.node.Node.start_api_server"), _own_signals(), _no_stderr():
            ray.init(address, num_cpus=cpus, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        fix = "Give its head node as HOST:PORT, or auto, or local."
        raise AbsaError(f"can't join the Ray cluster ({first_line(error)})", fix, address) from None
    try:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield
    except ray.exceptions.RayError as error:
        raise AbsaError(f"the cluster failed ({first_line(error)})", "Run again, with --resume.") from None
    finally:
        ray.shutdown()


@contextmanager
def _own_signals() -> Iterator[None]:
    """Ray takes SIGTERM over, and would report it as a crash."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    with suppress(ValueError):  # only the main thread may set one
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _no_stderr() -> Iterator[None]:
    """Ray's core would announce its log level there."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
