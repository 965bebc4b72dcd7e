"""What the generative methods share: a network and its tokenizer, writing answers under a grammar."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from absacli.core.answers import Answer, Job, as_written
from absacli.core.errors import AbsaError
from absacli.core.grammar import Constrained, Grammar, State, loops
from absacli.core.record import TRUNCATED
from absacli.core.search import Written
from absacli.models.plain_search import plain_search
from absacli.models.vocabulary import Vocabulary
from absacli.runtime.decoding import Decoding
from absacli.runtime.folder import Card


class Input(NamedTuple):
    source: list[int]
    """What the encoder reads, if there is one."""
    prompt: list[int]
    """What the decoder starts from."""


class Example(NamedTuple):
    input: Input
    target: list[int]


type Search = Callable[[Sequence[Input], Sequence[State], int, int], list[Written]]
"""Also takes the number of beams, and the most tokens of an answer."""


class Generator(ABC):
    def __init__(self, card: Card, network: Any, tokenizer: Any, vocabulary: Vocabulary) -> None:
        self.card, self.network, self.tokenizer, self.vocabulary = card, network, tokenizer, vocabulary
        self.max_positions: int = getattr(network.config, "max_position_embeddings", None) or 1 << 20

    @abstractmethod
    def input(self, job: Job) -> Input: ...

    @abstractmethod
    def loss(self, batch: Sequence[Example]) -> Tensor:
        """Summed over the tokens of the targets."""

    @abstractmethod
    def tuned_search(self) -> Search | None:
        """Good until the weights change. None for an architecture that has none."""

    @abstractmethod
    def batches(self, inputs: Sequence[Input], beams: int) -> Iterator[list[int]]:
        """The places of the inputs that are decoded together."""

    def plain_search(
        self, inputs: Sequence[Input], states: Sequence[State], beams: int, limit: int, **more: Any
    ) -> list[Written]:
        sources, prompts = zip(*inputs, strict=True)
        return plain_search(
            self.network, sources, prompts, states, self.vocabulary.stops, beams, limit, **more
        )


class LocalWriter:
    def __init__(self, generator: Generator, decoding: Decoding, search: Search | None = None) -> None:
        self.generator, self.decoding = generator, decoding
        self.grammar = Grammar(generator.vocabulary, decoding.constraint)
        self.search = search or generator.tuned_search() or generator.plain_search

    def for_card(self, card: Card) -> LocalWriter:
        """The same network, asked something else."""
        generator = copy.copy(self.generator)
        generator.card = card
        return LocalWriter(generator, self.decoding, self.search)

    @torch.no_grad()
    def write(self, jobs: Sequence[Job]) -> list[Answer]:
        generator, room = self.generator, self.generator.max_positions
        beams = self.decoding.beams or generator.card.generation.beams
        inputs = list(map(generator.input, jobs))
        answers = [Answer("", [], TRUNCATED)] * len(jobs)
        fitting = [
            at for at, (source, prompt) in enumerate(inputs) if max(len(source), len(prompt) + 1) <= room
        ]
        for batch in generator.batches([inputs[at] for at in fitting], beams):
            places = [fitting[at] for at in batch]
            chosen = [inputs[at] for at in places]
            limit = min(self.decoding.max_tokens, room - max(len(each.prompt) for each in chosen))
            try:
                written = self.search(chosen, [self.grammar.start(jobs[at]) for at in places], beams, limit)
            except FloatingPointError:
                raise AbsaError("the model's scores are NaN", "Train it again, at a lower rate.") from None
            for at, each in zip(places, written, strict=True):
                answers[at] = self._answer(jobs[at], each)
        return answers

    def _answer(self, job: Job, written: Written) -> Answer:
        decoded = self.generator.vocabulary.decode(written.tokens)
        if self.decoding.constraint != "exact" or not isinstance(written.state, Constrained):
            return as_written(decoded, job, written.cut_off)
        linearizer, opinions = written.state.result()
        # A whole answer is spelt with the text's own letters, which the tokenizer may lack.
        if written.cut_off:
            return Answer(decoded, opinions, TRUNCATED)
        return Answer(linearizer.joined(opinions), opinions, TRUNCATED if loops(opinions) else None)
