"""A decoder-only model that is prompted, and perhaps fine-tuned on the same prompt."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from absacli.core.answers import Job
from absacli.core.grammar import State
from absacli.core.prompts import prompt
from absacli.core.search import Ask, Written, search
from absacli.models.beam_tree import lay_out
from absacli.models.generator import Example, Generator, Input, Search
from absacli.models.llm_steps import LlmSteps, hidden_states, is_tuned, shared_length
from absacli.models.vocabulary import Vocabulary
from absacli.runtime.folder import Card

BATCH_TOKENS = 640
"""Beyond the shared prompt. A batch is one sequence, so its attention grows with the square of this."""
MAX_BATCH = 24
_HOLE = "\ue000"


class Llm(Generator):
    def __init__(self, card: Card, network: Any, tokenizer: Any) -> None:
        stops = network.generation_config.eos_token_id or []
        vocabulary = Vocabulary(tokenizer, [stops] if isinstance(stops, int) else stops)
        super().__init__(card, network, tokenizer, vocabulary)
        framed = f"{tokenizer.bos_token or ''}{_HOLE}\n"
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": _HOLE}]
            framed = tokenizer.apply_chat_template(
                turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        self._before, self._after = map(vocabulary.markup, framed.split(_HOLE, 1))

    def input(self, job: Job) -> Input:
        generation = self.card.generation
        asked = self.vocabulary.text(prompt(job, generation.prompts, generation.examples))
        return Input([], [*self._before, *asked, *self._after])

    def loss(self, batch: Sequence[Example]) -> Tensor:
        """On the answers only."""
        device = self.network.device
        fed = [[*each.input.prompt, *each.target[:-1]] for each in batch]
        if is_tuned(self.network.config):
            logits = self._packed_logits(batch, fed)
        else:
            rows = (torch.tensor([tokens], device=device) for tokens in fed)
            outputs = (self.network(row, use_cache=False).logits[0] for row in rows)
            logits = torch.cat([out[-len(each.target) :] for out, each in zip(outputs, batch, strict=True)])
        targets = torch.tensor([token for each in batch for token in each.target], device=device)
        return functional.cross_entropy(logits.float(), targets, reduction="sum")

    def tuned_search(self) -> Search | None:
        steps = LlmSteps(self.network)

        def tuned(inputs: Sequence[Input], states: Sequence[State], beams: int, limit: int) -> list[Written]:
            return search(steps, steps.start([each.prompt for each in inputs]), states, beams, limit)

        return tuned if is_tuned(self.network.config) else None

    def batches(self, inputs: Sequence[Input], beams: int) -> Iterator[list[int]]:
        """In the prompts' own order, which brings together those that start alike."""
        batch: list[int] = []
        for at in sorted(range(len(inputs)), key=lambda at: inputs[at].prompt):
            prompts = [inputs[each].prompt for each in (*batch, at)]
            shared = shared_length([prompts[0], prompts[-1]]) if is_tuned(self.network.config) else 0
            own = sum(len(each) - shared for each in prompts)
            if batch and (own > BATCH_TOKENS * (1 if shared else 8) or len(prompts) * beams > MAX_BATCH):
                yield batch
                batch = []
            batch.append(at)
        yield from [batch] if batch else []

    def _packed_logits(self, batch: Sequence[Example], fed: list[list[int]]) -> Tensor:
        """The shared prompt and then the rest of each example, as one sequence without padding."""
        shared = shared_length([each.input.prompt[:-1] for each in batch])
        trunk = [Ask(0, [], fed[0][:shared], None)] if shared else []
        asks = [*trunk, *(Ask(0, list(range(shared)), tokens[shared:], None) for tokens in fed)]
        head = self.network.get_output_embeddings()
        layout = lay_out(asks, [0] * len(asks), 0, head.weight)
        answers = [
            place
            for each, past in zip(batch, layout.pasts[len(trunk) :], strict=True)
            for place in past[-len(each.target) :]
        ]
        logits: Tensor = head(hidden_states(self.network, layout)[answers])
        return logits
