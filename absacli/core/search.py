"""Greedy and beam search under a grammar, for a batch of answers at once.

The model is asked only where there is a choice, and only about the legal tokens. A token's probability is its
share among those, and an answer's is their product. That is transformers' beam search with
`renormalize_logits=True` and `length_penalty=0`, and the same beams are kept at every position.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from absacli.core.grammar import State


class Ask(NamedTuple):
    row: int
    past: list[int]
    """Where the model keeps the tokens that it has read of this beam."""
    tokens: Sequence[int]
    """Those that it has not."""
    allowed: Collection[int] | None


class Reply(NamedTuple):
    past: list[int]
    best: list[tuple[int, float]]
    """The likeliest allowed tokens, with their log probabilities."""


type Model = Callable[[Sequence[Ask], int], Sequence[Reply]]
"""Also takes how many tokens each reply should have. A row that is not asked about is finished."""


class Written(NamedTuple):
    tokens: list[int]
    state: State

    @property
    def cut_off(self) -> bool:
        return self.state.allowed is None or bool(self.state.allowed)


@dataclass(slots=True)
class _Beam:
    """It stands at its next choice, or at its end."""

    tokens: list[int]
    state: State
    score: float
    past: list[int]
    over: bool = False
    reply: Reply | None = None

    @property
    def due(self) -> int:
        """The position at which it next branches or ends."""
        return len(self.tokens) - self.over


class _Row:
    def __init__(self, state: State, width: int, limit: int) -> None:
        self.width, self.limit = width, limit
        self.beams = [self._run_ahead(_Beam([], state, 0.0, []))]
        self.best: _Beam | None = None

    def waiting(self) -> list[_Beam]:
        """Go on as far as the replies allow, and give the beams that need one."""
        while self.beams:
            now = min(beam.due for beam in self.beams)
            unasked = [beam for beam in self.beams if not (beam.over or beam.reply)]
            if any(beam.due == now for beam in unasked):
                return unasked
            self._step(now)
        return []

    def _step(self, now: int) -> None:
        candidates: list[tuple[float, _Beam, int | None]] = []
        for beam in self.beams:
            if beam.reply and beam.due == now:
                candidates += [(beam.score + score, beam, token) for token, score in beam.reply.best]
            else:
                candidates.append((beam.score, beam, None))
        self.beams = []
        for rank, (score, beam, token) in enumerate(sorted(candidates, key=lambda each: -each[0])):
            # Scores only fall, so nothing below a finished answer can win.
            if len(self.beams) == self.width or (self.best and score <= self.best.score):
                break
            if token is not None and beam.reply:
                child = _Beam([*beam.tokens, token], beam.state.after(token), score, beam.reply.past)
                beam = self._run_ahead(child)
            if not (beam.over and beam.due == now):
                self.beams.append(beam)
            elif rank < self.width:
                self.best = beam

    def _run_ahead(self, beam: _Beam) -> _Beam:
        while (allowed := beam.state.allowed) and len(allowed) == 1 and len(beam.tokens) < self.limit:
            beam.tokens += allowed
            beam.state = beam.state.after(beam.tokens[-1])
        beam.over = len(beam.tokens) == self.limit or (allowed is not None and not allowed)
        return beam


def search(
    model: Model, prompts: Sequence[Sequence[int]], states: Sequence[State], beams: int, limit: int
) -> list[Written]:
    """The likeliest answer that follows each prompt, of at most `limit` tokens."""
    rows = [_Row(state, beams, limit) for state in states]
    while waiting := [(at, beam) for at, row in enumerate(rows) for beam in row.waiting()]:
        asks = [
            Ask(at, beam.past, [*prompts[at], *beam.tokens][len(beam.past) :], beam.state.allowed)
            for at, beam in waiting
        ]
        for (_, beam), reply in zip(waiting, model(asks, 2 * beams), strict=True):
            beam.reply = reply
    winners = [row.best for row in rows if row.best]
    assert len(winners) == len(rows)
    return [Written(beam.tokens, beam.state) for beam in winners]
