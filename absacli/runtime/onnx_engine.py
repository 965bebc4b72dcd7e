"""An encoder's network as int8 graphs in ONNX Runtime."""

import os
from pathlib import Path

import numpy as np

from absacli.runtime.compiled import PROBE_GRAPH, PROBE_SIZE
from absacli.runtime.engine import Floats, Ints

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as the library loads

import onnxruntime


class OnnxEngine:
    """Each core runs a batch of its own, small enough to stay in its cache."""

    batch_tokens = 256

    def __init__(self, compiled: Path, threads: int) -> None:
        self.threads = threads
        unsigned = saturates(compiled)
        graphs = (path for path in compiled.glob("*.onnx") if path.name != PROBE_GRAPH)
        self._steps = {graph.stem: _session(graph, unsigned) for graph in graphs}
        self._names = {step: [each.name for each in s.get_inputs()] for step, s in self._steps.items()}

    def run(self, step: str, *inputs: Floats | Ints) -> list[Floats]:
        outputs: list[Floats] = self._steps[step].run(None, dict(zip(self._names[step], inputs, strict=True)))
        return outputs


def saturates(compiled: Path, unsigned: bool = False) -> bool:
    """Whether this processor's kernel overflows on our weights. Trying it is surer than any flag."""
    ones = np.ones((8, PROBE_SIZE), np.float32)
    (sums,) = _session(compiled / PROBE_GRAPH, unsigned).run(None, {"inputs": ones})
    return not np.allclose(sums, PROBE_SIZE / 2, rtol=1e-3)


def _session(graph: Path, unsigned: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures reach the caller as exceptions
    if unsigned:  # exact on any processor, but slower
        options.add_session_config_entry("session.x64quantprecision", "1")
    # The fused layer norm takes ten times as long as the plain one.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
