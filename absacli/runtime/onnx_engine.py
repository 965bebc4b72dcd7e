"""The span network as int8 graphs in ONNX Runtime."""

import os
from pathlib import Path

from absacli.runtime.compiled import LABEL_GRAPH, SCAN_GRAPH
from absacli.runtime.engine import Floats, Ints, Scan

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read as the library loads

import onnxruntime


class OnnxEngine:
    """Each core runs a batch of its own, small enough to stay in its cache."""

    batch_tokens = 256

    def __init__(self, compiled: Path, threads: int) -> None:
        self.threads = threads
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # failures reach the caller as exceptions
        # Without VNNI, x86 saturates unsigned-by-signed products. This makes the weights unsigned there.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._scan, self._label = (
            onnxruntime.InferenceSession(compiled / name, options, providers=["CPUExecutionProvider"])
            for name in (SCAN_GRAPH, LABEL_GRAPH)
        )

    def scan(self, ids: Ints, domains: Ints) -> Scan:
        return Scan(*self._scan.run(None, {"ids": ids, "domains": domains}))

    def label(self, firsts: Floats, lasts: Floats, widths: Ints) -> tuple[Floats, Floats]:
        slots, polarities = self._label.run(None, {"firsts": firsts, "lasts": lasts, "widths": widths})
        return slots, polarities
