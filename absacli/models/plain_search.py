"""A grammar through transformers' `generate`: for architectures that have no tuned path."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from absacli.core.grammar import State
from absacli.core.search import Written
from absacli.models.hub import quiet


def padded(rows: Sequence[Sequence[int]], device: torch.device, side: str = "right") -> tuple[Tensor, Tensor]:
    """Token ids, and the mask of the real ones."""
    ids = pad_sequence([torch.tensor(row) for row in rows], True, -1, side).to(device)
    return ids.clamp(min=0), (ids >= 0).long()


@quiet()
def plain_search(
    network: Any,
    sources: Sequence[Sequence[int]],
    prompts: Sequence[Sequence[int]],
    states: Sequence[State],
    stops: Sequence[int],
    beams: int,
    limit: int,
    **more: Any,
) -> list[Written]:
    """`sources` are for the encoder, if there is one. `more` goes to `generate`."""
    prompt_ids, prompt_mask = padded(prompts, network.device, "left")
    ids, mask = (
        padded(sources, network.device) if network.config.is_encoder_decoder else (prompt_ids, prompt_mask)
    )
    if network.config.is_encoder_decoder:
        more["decoder_input_ids"] = prompt_ids
    skipped, reached = prompt_ids.shape[1], {(row, ()): state for row, state in enumerate(states)}

    def allowed(row: int, sequence: Tensor) -> list[int]:
        tokens: Any = tuple(sequence[skipped:].tolist())
        if tokens and (before := reached.get((row, tokens[:-1]))):
            reached[row, tokens] = before.after(tokens[-1])
        # It also asks about finished rows, and about beams that it filled with a barred token.
        return list(((state := reached.get((row, tokens))) and state.allowed) or stops[:1])

    network.generation_config = GenerationConfig(  # the model's own may sample, or force a first token
        do_sample=False,
        num_beams=beams,
        max_new_tokens=limit,
        renormalize_logits=True,
        length_penalty=0.0 if beams > 1 else None,
        eos_token_id=list(stops),
        pad_token_id=stops[0],
        decoder_start_token_id=prompts[0][0],
    )
    constraint = None if states[0].allowed is None else allowed
    rows = network.generate(ids, attention_mask=mask, prefix_allowed_tokens_fn=constraint, **more)
    answers = []
    for row, state in zip(rows[:, skipped:].tolist(), states, strict=True):
        answer = Written([], state)
        for token in row:
            if answer.cut_off:
                answer = Written([*answer.tokens, token], answer.state.after(token))
        answers.append(answer)
    return answers
