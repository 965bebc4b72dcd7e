"""The span network as int8 graphs in ONNX Runtime."""

import os
from pathlib import Path

import numpy as np

from absacli.runtime.compiled import LABEL_GRAPH, PROBE_GRAPH, PROBE_SIZE, SCAN_GRAPH
from absacli.runtime.engine import Floats, Ints, Scan

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as the library loads

import onnxruntime


class OnnxEngine:
    """Each core runs a batch of its own, small enough to stay in its cache."""

    batch_tokens = 256

    def __init__(self, compiled: Path, threads: int) -> None:
        self.threads = threads
        unsigned = saturates(compiled)
        self._scan, self._label = (_session(compiled / name, unsigned) for name in (SCAN_GRAPH, LABEL_GRAPH))

    def scan(self, ids: Ints, domains: Ints) -> Scan:
        return Scan(*self._scan.run(None, {"ids": ids, "domains": domains}))

    def label(self, firsts: Floats, lasts: Floats, widths: Ints) -> tuple[Floats, Floats]:
        slots, polarities = self._label.run(None, {"firsts": firsts, "lasts": lasts, "widths": widths})
        return slots, polarities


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
