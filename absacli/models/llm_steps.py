"""The tuned path of a decoder-only model: a batch is one sequence that shares its prompt."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from absacli.core.search import Ask, Reply
from absacli.models.beam_tree import Layout, lay_out, replies


def is_tuned(config: Any) -> bool:
    """Those known to have only full attention, and to leave their logits as they are."""
    known = config.model_type in ("llama", "mistral", "qwen2", "qwen3")
    return known and not getattr(config, "sliding_window", None)


def shared_length(sequences: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*sequences, strict=False)))


def hidden_states(network: Any, layout: Layout, cache: DynamicCache | None = None) -> Tensor:
    states: Tensor = network.get_decoder()(
        input_ids=layout.tokens[None],
        position_ids=layout.positions[None],
        attention_mask=layout.mask[None],
        cache=cache,
        use_cache=cache is not None,
    )[0][0]
    return states


class LlmSteps:
    """A `search.Model` for one batch after another."""

    def __init__(self, network: Any) -> None:
        self.network, self.cache, self.shared = network, DynamicCache(), list[int]()

    def start(self, prompts: Sequence[list[int]]) -> list[list[int]]:
        """Read what the prompts share, unless the last batch had it too, and give the rest of each."""
        shared = prompts[0][: shared_length([prompt[:-1] for prompt in prompts])]
        known = shared_length([shared, self.shared])
        self.cache.crop(known - self.cache.get_seq_length())
        if new := shared[known:]:
            ids = torch.tensor([new], device=self.network.device)
            self.network.get_decoder()(input_ids=ids, cache=self.cache, use_cache=True)
        self.shared = shared
        return [prompt[len(shared) :] for prompt in prompts]

    def __call__(self, asks: Sequence[Ask], count: int) -> list[Reply]:
        head = self.network.get_output_embeddings()
        layout = lay_out(asks, [0] * len(asks), self.cache.get_seq_length(), head.weight, len(self.shared))
        hidden = hidden_states(self.network, layout, self.cache)[layout.lasts]
        return replies(hidden, head.weight, head.bias, asks, layout, count)
