"""Compiling a model folder into the int8 ONNX graphs that `predict` runs."""

import logging
import random
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from absacli.core.errors import AbsaError, first_line
from absacli.models.embedding import GENERIC, EmbeddingNetwork
from absacli.models.encoder import load_encoder
from absacli.models.encoder_model import EncoderModel
from absacli.models.hub import fetch
from absacli.models.network import Network, Step
from absacli.models.targets import Example
from absacli.runtime.cache import is_sound, seal
from absacli.runtime.compiled import PROBE_GRAPH, PROBE_SIZE, compiled_folder
from absacli.runtime.embedder import BACKBONE, CENTRE, REVISION, embedder_folder, framed
from absacli.runtime.folder import SCALES, read_card
from absacli.runtime.lazy_tokenizer import save_tokenizer
from absacli.runtime.names import EMBEDDER
from absacli.runtime.windows import encode_with
from absacli.training.quantize import Int8Linear, channel_scales, quantize

log = logging.getLogger(__name__)


def prepare(name: str, force: bool = False) -> None:
    """`name` is a model's folder, or `EMBEDDER`."""
    if name == EMBEDDER:
        _build(embedder_folder(), _compile_embedder, force)
    else:
        _build(compiled_folder(read_card(Path(name))), partial(_compile_model, Path(name)), force)


def _build(target: Path, compile_into: Callable[[Path], None], force: bool) -> None:
    """Unless the cache has it whole. Of several processes, one compiles and the rest wait."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock")).acquire()
    except OSError as error:
        fix = "Set ABSACLI_CACHE to a folder that you can write to."
        raise AbsaError(f"can't write to the cache ({error.strerror})", fix, str(target.parent)) from None
    with lock:
        if not force and is_sound(target, thorough=True):
            return
        draft = target.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            compile_into(draft)
            seal(draft)
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


class _Graph(nn.Module):
    """A step as a module, with only the weights of the part that it belongs to."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.part, self.method = step.call.__self__, step.call.__name__  # type: ignore[attr-defined]

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.part, self.method)(*inputs)


def _compile_model(folder: Path, target: Path) -> None:
    model = EncoderModel.load(folder, torch.device("cpu"))
    model.merge()
    _compile(model.network, load_file(folder / SCALES), model.tokenizer, target, str(folder))


def _compile_embedder(target: Path) -> None:
    encoder, tokenizer, _ = load_encoder(fetch(BACKBONE, REVISION), torch.device("cpu"), None)
    network = EmbeddingNetwork(encoder).eval().requires_grad_(False)
    words = [framed(encode_with(tokenizer, word)[0]) for word in GENERIC]
    np.save(target / CENTRE, network.centre(words).numpy())
    # Random tokens wake the channels of every script.
    rng, size = random.Random(0), tokenizer.get_vocab_size()
    noise = [framed([rng.randrange(size) for _ in range(length)]) for length in (2, 6, 12) * 20]
    scales = channel_scales(network, [Example(ids, 0) for ids in words + noise])
    _compile(network, scales, tokenizer, target, BACKBONE)


def _compile(
    network: Network, scales: dict[str, Tensor], tokenizer: Tokenizer, target: Path, name: str
) -> None:
    log.info("compiling the model to int8; this is done once")
    quantize(network.eval().requires_grad_(False), scales)
    save_tokenizer(tokenizer, target)
    _export(_probe().eval(), (torch.ones(8, PROBE_SIZE),), (None,), target / PROBE_GRAPH)
    try:
        for graph, step in network.steps().items():
            free = tuple(dict.fromkeys(range(count), torch.export.Dim.DYNAMIC) for count in step.free_axes)
            _export(_Graph(step).eval(), step.samples, (free,), target / f"{graph}.onnx")
    except torch.onnx.OnnxExporterError as error:
        cause = f"this encoder can't be exported to ONNX ({first_line(error.__cause__ or error)})"
        raise AbsaError(cause, "Predict with --precision fp32.", name) from None


def _probe() -> Int8Linear:
    """Of each two neighbouring weights, one is at its largest. Any other pairing would overflow."""
    layer = nn.Linear(PROBE_SIZE, PROBE_SIZE, bias=False)
    firsts = torch.randint(2, (PROBE_SIZE, PROBE_SIZE // 2), generator=torch.Generator().manual_seed(0))
    layer.weight.data = torch.stack([firsts, 1 - firsts], -1).flatten(1).float()
    return Int8Linear(layer, torch.ones(PROBE_SIZE), {})


def _export(module: nn.Module, inputs: tuple[Tensor, ...], free: tuple[Any, ...], path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module, inputs, dynamic_shapes=free, opset_version=20, verbose=False)
    assert program
    for node in program.model.graph:  # stack traces, which would be most of the file
        node.metadata_props.clear()
    # Weights in a file of their own are mapped, not read: only the embeddings of words in use take memory.
    program.save(path, external_data=True)
