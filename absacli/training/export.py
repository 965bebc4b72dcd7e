"""Compiling a model folder into the int8 ONNX graphs that `predict` runs."""

import logging
import shutil
import warnings
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors.torch import load_file
from torch import Tensor, nn

from absacli.core.errors import AbsaError, first_line
from absacli.models.encoder_model import EncoderModel
from absacli.models.network import Step
from absacli.runtime.cache import is_sound, seal
from absacli.runtime.compiled import PROBE_GRAPH, PROBE_SIZE, compiled_folder
from absacli.runtime.folder import SCALES, read_card
from absacli.runtime.lazy_tokenizer import save_tokenizer
from absacli.training.quantize import Int8Linear, quantize

log = logging.getLogger(__name__)


def prepare(folder: Path, force: bool = False) -> Path:
    """Compile a model unless the cache has it whole. Of several processes, one compiles and the rest wait."""
    target = compiled_folder(read_card(folder))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock")).acquire()
    except OSError as error:
        fix = "Set ABSACLI_CACHE to a folder that you can write to."
        raise AbsaError(f"can't write to the cache ({error.strerror})", fix, str(target.parent)) from None
    with lock:
        if not force and is_sound(target, thorough=True):
            return target
        draft = target.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            _compile(folder, draft)
            seal(draft)
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return target


class _Graph(nn.Module):
    """A step as a module, with only the weights of the part that it belongs to."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.part, self.method = step.call.__self__, step.call.__name__  # type: ignore[attr-defined]

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.part, self.method)(*inputs)


def _compile(folder: Path, target: Path) -> None:
    model = EncoderModel.load(folder, torch.device("cpu"))
    log.info("compiling the model to int8; this is done once")
    model.merge()
    network = model.network.eval().requires_grad_(False)
    quantize(network, load_file(folder / SCALES))
    save_tokenizer(model.tokenizer, target)
    _export(_probe().eval(), (torch.ones(8, PROBE_SIZE),), (None,), target / PROBE_GRAPH)
    try:
        for name, step in network.steps().items():
            free = tuple(dict.fromkeys(range(count), torch.export.Dim.DYNAMIC) for count in step.free_axes)
            _export(_Graph(step).eval(), step.samples, (free,), target / f"{name}.onnx")
    except torch.onnx.OnnxExporterError as error:
        cause = f"this encoder can't be exported to ONNX ({first_line(error.__cause__ or error)})"
        raise AbsaError(cause, "Predict with --precision fp32.", str(folder)) from None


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
