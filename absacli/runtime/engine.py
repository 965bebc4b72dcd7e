"""What runs an encoder's network: ONNX Runtime here, or torch in `models`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Ints = NDArray[np.int64]


class Scan(NamedTuple):
    """Logits from the span network's one pass over a batch of windows.

    A slot is 0 for "whatever the category", and 1 + i for category i. The two kinds of sentence-level
    finding are IMPLICIT and MENTIONED. A sentiment is a logit for each polarity, or a valence and an arousal.
    """

    terms: Floats
    """[window, first token, width - 1]"""
    firsts: Floats
    """[window, token, feature]: what a token gives to a span that it opens."""
    lasts: Floats
    topics: Floats
    """[window, slot, kind]"""
    topic_sentiments: Floats
    """[window, slot, kind, sentiment]"""
    opinions: Floats | None = None
    """As `terms`, if the model finds opinion terms."""


IMPLICIT, MENTIONED = 0, 1
NO_TOKEN = -1
"""In a pair, the first token of an implicit side. Its last is the window's."""


class Engine(Protocol):
    threads: int
    """How many batches to run at once."""
    batch_tokens: int

    def run(self, step: str, *inputs: Floats | Ints) -> list[Floats]:
        """A step is a method of the network, and a graph of its own once compiled."""


def equal_batches(lengths: Sequence[int], tokens: int) -> list[list[int]]:
    """Only windows of equal length share a batch: no padding to pay for, and none to change a result."""
    by_length = defaultdict(list)
    for place, length in enumerate(lengths):
        by_length[length].append(place)
    batches = []
    for length, places in sorted(by_length.items(), reverse=True):
        count = -(-len(places) // max(1, tokens // length))
        batches += [places[start::count] for start in range(count)]
    return batches
