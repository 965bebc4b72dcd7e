"""What runs the span network: ONNX Runtime here, or torch in `models`."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


class Scan(NamedTuple):
    """Logits from one pass over a batch of windows.

    A slot is 0 for "whatever the category", and 1 + i for category i. The two kinds of sentence-level
    finding are IMPLICIT and MENTIONED.
    """

    terms: Floats
    """[window, first token, width - 1]"""
    firsts: Floats
    """[window, token, feature]: what a token gives to a span that it opens."""
    lasts: Floats
    topics: Floats
    """[window, slot, kind]"""
    topic_polarities: Floats
    """[window, slot, kind, polarity]"""


IMPLICIT, MENTIONED = 0, 1


class Engine(Protocol):
    threads: int
    """How many batches to run at once."""
    batch_tokens: int

    def scan(self, ids: Ints, domains: Ints) -> Scan: ...

    def label(self, firsts: Floats, lasts: Floats, widths: Ints) -> tuple[Floats, Floats]:
        """Logits of chosen spans: [span, slot], and [span, slot, polarity]."""
