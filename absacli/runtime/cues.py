"""What the span reader notes of each finding, so that it can be given one of a user's categories."""

import numpy as np

from absacli.core.readings import Cue
from absacli.core.spans import Span
from absacli.runtime.engine import Floats
from absacli.runtime.windows import Window

BEFORE, AFTER = 4, 6
"""The tokens of context around a term. More would reach into other opinions, and cost time."""
VOTES, LEAST_VOTE = 6, 0.03
SOFTENING = 1.25
_STOPS = frozenset(",;:.!?，。；：！？、،")


def cue_of(text: str, window: Window, place: Span | None, is_term: bool, slots: Floats) -> Cue:
    """`place` is the term's, else the opinion term's. `slots` are logits for the model's categories."""
    offsets = [(start, end) for start, end in window.offsets if start < end] or [(0, 0)]
    start, end = place or (offsets[0][0], offsets[-1][1])
    term = text[start:end] if is_term else ""
    for first, last in [each for each in offsets if each[1] <= start][: -BEFORE - 1 : -1]:
        if text[first:last].strip() in _STOPS:
            break
        start = first
    for first, last in [each for each in offsets if each[0] >= end][:AFTER]:
        if text[first:last].strip() in _STOPS:
            break
        end = last
    return Cue(term, text[start:end].strip(), _votes(slots[1:]))


def _votes(logits: Floats) -> tuple[tuple[int, float], ...]:
    if not len(logits):
        return ()
    shares = np.exp((logits - logits.max()) / SOFTENING)
    shares /= shares.sum()
    best = np.argsort(-shares, kind="stable")[:VOTES].tolist()
    return tuple((at, float(shares[at])) for at in best if shares[at] >= LEAST_VOTE)
